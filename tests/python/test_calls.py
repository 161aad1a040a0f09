"""Compiling, and calling what was compiled."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tir2cl
from disk import files_of, full_disk
from programs import AXPY, TWICE, counting


@pytest.fixture(scope="module")
def axpy():
    return tir2cl.compile(AXPY)["axpy"]


@pytest.fixture(scope="module")
def twice():
    return tir2cl.compile(TWICE).function


def test_text_a_path_and_a_printable_object_compile_alike(tmp_path):
    path = tmp_path / "twice.tir"
    path.write_text(TWICE)
    module = tir2cl.compile(TWICE)
    assert module.source.startswith("// Function: twice_kernel\n")
    assert module.plan["functions"][0]["steps"][0]["global"] == [32]
    for tir in path, str(path), SimpleNamespace(script=lambda: TWICE):
        assert tir2cl.compile(tir).source == module.source


def test_compiling_loads_neither_tvm_nor_numpy_nor_opencl():
    script = f"import sys, tir2cl.tvm; tir2cl.compile({TWICE!r}); print(*sys.modules, open('/proc/self/maps').read())"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert {"tvm", "numpy"}.isdisjoint(loaded.split())
    assert "libOpenCL" not in loaded


def test_a_fault_is_an_exception_with_its_place():
    with pytest.raises(tir2cl.CompileError, match=r"<text>:6:15: error: .*`C`") as caught:
        tir2cl.compile(TWICE.replace("= A[", "= C["))
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert [(each.severity, each.line, each.column) for each in error.diagnostics] == [("error", 6, 15)]


def test_bytes_that_are_no_utf8_still_give_a_compile_error(tmp_path):
    (tmp_path / "bad.tir").write_bytes(TWICE.encode().replace(b"= A[", b"= \xff\xfe["))
    with pytest.raises(tir2cl.CompileError, match=r"bad\.tir:6:"):
        tir2cl.compile(tmp_path / "bad.tir")


def test_a_warning_is_a_python_warning():
    with pytest.warns(tir2cl.TirWarning, match="<text>:6:") as caught:
        module = tir2cl.compile(TWICE.replace("A[i, j]", "A[i, j + 1]"))
    assert caught[0].filename == __file__
    assert module.diagnostics[0].severity == "warning"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"level": 4}, tir2cl.UsageError),
        ({"target": "mali"}, tir2cl.UsageError),
        ({"function": "other"}, tir2cl.InputError),
        ({"device": "no such device"}, tir2cl.DeviceError),
        ({"levle": 2}, TypeError),
    ],
)
def test_wrong_options_are_refused(options, error):
    with pytest.raises(error):
        tir2cl.compile(TWICE, **options)


def test_sizes_follow_the_arrays(axpy):
    for n in 3, 21, 0:
        y = np.zeros(n, np.float32)
        axpy(counting(n), y, 0.5)
        assert_array_equal(y, counting(n) * 0.5 + 1)


def test_arguments_go_by_name_and_run_makes_the_outputs(axpy):
    y = np.zeros(5, np.float32)
    axpy(counting(5), a=np.float32(3), y=y)
    assert_array_equal(y, counting(5) * 3 + 1)
    assert_array_equal(axpy.run(counting(5), 3), [y])


def test_any_dlpack_array_serves(twice):
    class Foreign:
        def __init__(self, array):
            self.array = array

        def __dlpack__(self, **options):
            return self.array.__dlpack__(**options)

    out = np.zeros((4, 8), np.float32)
    twice(Foreign(counting(4, 8)), Foreign(out))
    assert_array_equal(out, counting(4, 8) * 2)


def test_an_input_may_be_strided_or_read_only(twice):
    constant = counting(4, 8)
    constant.flags.writeable = False
    for values in counting(8, 4).T, counting(4, 16)[::-1, ::2], constant:
        assert_array_equal(twice.run(values)[0], values * 2)


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint64", "bool"])
def test_other_types_pass_unchanged(dtype):
    copy = tir2cl.compile(TWICE.replace(" * T.float32(2)", "").replace("float32", dtype))
    values = (counting(4, 8) % 3).astype(dtype)
    assert_array_equal(copy.function.run(values)[0], values, strict=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((4, 8)), counting(4, 8)), "float64"),
        ((np.zeros((4, 8), np.complex64), counting(4, 8)), "no kernel takes"),
        ((counting(8, 4), counting(4, 8)), r"\[8, 4\]"),
        (([1.0], counting(4, 8)), "`list` is not one"),
        ((counting(4, 8), counting(8, 4).T), "`B` needs a writable, contiguous"),
        ((counting(4, 8), np.frombuffer(bytes(128), np.float32).reshape(4, 8)), "`B` needs a writable"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(twice, arguments, message):
    with pytest.raises(tir2cl.InputError, match=message):
        twice(*arguments)


def test_other_wrong_calls_are_refused(axpy):
    with pytest.raises(tir2cl.InputError, match="cannot hold 1e"):
        axpy.run(counting(2), 1e60)
    with pytest.raises(TypeError, match=r"takes \(x, y, a\), but is given 1 by position and b"):
        axpy(counting(2), b=1)


def test_calls_from_several_threads_keep_their_own_results(axpy):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: axpy.run(counting(n), n)[0], range(1, 40)))
    for n, result in enumerate(results, 1):
        assert_array_equal(result, counting(n) * n + 1)


ENDLESS_CALL = """
import signal, threading, numpy, tir2cl
tir = '''@T.prim_func
def spin(A: T.Buffer((2,), "int32")):
    tx = T.launch_thread("threadIdx.x", 1)
    while A[0] == 0:
        T.atomic_add(T.address_of(A[1]), 1)
'''
tir2cl.compile(tir)(numpy.ones(2, "int32"))  # Fills the driver's cache.
module = tir2cl.compile(tir)
threading.Timer(1, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
try:
    module(numpy.zeros(2, "int32"))
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_ends_a_call_whose_kernel_hangs():
    done = subprocess.run([sys.executable, "-c", ENDLESS_CALL], capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stdout) == (0, "interrupted\n"), done.stderr


def test_a_saved_module_loads_and_runs(tmp_path):
    module = tir2cl.compile(TWICE + AXPY)
    module.save(tmp_path / "out.cl")
    loaded = tir2cl.load(tmp_path / "out.cl")
    assert (list(loaded), loaded.plan) == (["twice", "axpy"], module.plan)
    assert_array_equal(loaded["twice"].run(counting(4, 8))[0], counting(4, 8) * 2)
    with pytest.raises(tir2cl.UsageError, match="2 functions"):
        loaded(counting(4, 8))


def test_saving_does_not_replace_the_source(tmp_path):
    (tmp_path / "f.tir").write_text(TWICE)
    with pytest.raises(tir2cl.UsageError):
        tir2cl.compile(tmp_path / "f.tir").save(tmp_path / "f.tir")
    assert (tmp_path / "f.tir").read_text() == TWICE


def test_saving_spares_source_and_records_from_another_working_directory(tmp_path, monkeypatch):
    (tmp_path / "f.tir").write_text(TWICE)
    (tmp_path / "out.plan.json").write_text("\n")
    monkeypatch.chdir(tmp_path)
    with pytest.warns(tir2cl.TirWarning, match="no record"):
        module = tir2cl.compile("f.tir", records="out.plan.json")
    monkeypatch.chdir(tmp_path.parent)
    for name in ("f.tir", "out.cl"):
        with pytest.raises(tir2cl.UsageError, match="would overwrite"):
            module.save(tmp_path / name)


def test_saving_on_a_full_disk_changes_nothing(tmp_path):
    tir2cl.compile(TWICE).save(tmp_path / "out.cl")
    before, module = files_of(tmp_path), tir2cl.compile(AXPY)
    with pytest.raises(tir2cl.InputError, match="cannot write"), full_disk():
        module.save(tmp_path / "out.cl")
    assert files_of(tmp_path) == before


def test_a_listed_device_can_be_compiled_for():
    module = tir2cl.compile(TWICE, device=tir2cl.devices()[0].name)
    assert_array_equal(module.function.run(counting(4, 8))[0], counting(4, 8) * 2)


def test_save_keeps_an_edited_file(tmp_path):
    path = tmp_path / "out.cl"
    tir2cl.compile(TWICE).save(path)
    tir2cl.compile(AXPY).save(path)
    path.write_text(edited := path.read_text() + "// mine\n")
    with pytest.warns(tir2cl.TirWarning, match=r"kept as `.*out\.cl\.~1~`"):
        tir2cl.compile(TWICE).save(path)
    assert (tmp_path / "out.cl.~1~").read_text() == edited


def test_running_out_of_memory_is_a_memory_error():
    script = f"""
import resource, tir2cl
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
try:
    tir2cl.check({AXPY!r}, device="reference", sizes={{"n": 10**9}})
except MemoryError as error:
    print(error)
"""
    assert "out of memory: 3814 MiB more" in subprocess.check_output([sys.executable, "-c", script], text=True)
