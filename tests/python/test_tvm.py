"""`tir2cl.tvm`, with real builds of TVM. Their kernels run through `stand_in`."""

import json
import re
import shutil
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tir2cl
from disk import files_of, full_disk
from programs import AXPY, TWICE, blur, blurred, counting
from tir2cl import _native
from tir2cl.tvm import PutBackError, dump, load, override

tvm = pytest.importorskip("tvm", reason="TVM is not installed")
from building import ROOT, SAMPLE, build_difference, build_on_textures, call, edit, run_model, subtract  # noqa: E402
from tir2cl.tvm import stand_in  # noqa: E402

pytestmark = pytest.mark.usefixtures("opencl")
FORMAT_CL = b"\2\0\0\0\0\0\0\0cl"


@pytest.fixture
def dumped(folder):
    with dump(folder):
        build_difference()
    return folder / "difference.tir"


def raise_floor(path):
    """Has the ReLU clip at 2."""
    path.write_text(re.sub(r"(T\.max\(.*T\.float32)\(0\.0\)", r"\1(2.0)", path.read_text()))


def test_a_model_does_what_the_edit_says(folder, ship):
    with dump(folder) as dumping:
        actual, pooled = run_model(ship(SAMPLE["build"]()))
    assert_allclose(actual, np.maximum(pooled, 0), atol=1e-5)
    assert len(dumping.files) == 2
    for path in dumping.files.values():
        assert tir2cl.check(path, kernels=path.with_suffix(".cl"))
    convolution = folder / "fused_conv2d_relu.tir"
    raise_floor(convolution)
    with override(folder) as overriding:
        built = SAMPLE["build"]()
    assert overriding.used == [convolution]
    assert_allclose(run_model(ship(built))[0], np.maximum(pooled, 2), atol=1e-5)


def test_a_model_on_textures_takes_an_edit_and_none_of_tvms_wrong_kernels(folder, ship):
    with pytest.warns(tir2cl.TirWarning, match="TVM's kernel is wrong"), dump(folder) as dumping:
        build_on_textures()
    (stem,) = (stem for stem in dumping.files if "conv2d" in stem)
    assert tir2cl.compile(dumping.files[stem]).function.params[0]["memory"] == "image2d_array"
    raise_floor(dumping.files[stem])
    with pytest.warns(tir2cl.TirWarning, match="ours go in their place"), override(folder) as overriding:
        built = build_on_textures()
    assert overriding.replaced["max_pool2d_opencl"] == "unscheduled"
    assert "te_layout_transform2" not in overriding.replaced
    actual, pooled = run_model(ship(built))
    assert_allclose(actual, np.maximum(pooled, 2), atol=1e-5)

    shutil.copy(folder / "original" / f"{stem}.tir", folder)
    for suffix, message in (".tir", "lowered it wrongly"), (".cl", "wrong before the edit"):
        path = folder / f"max_pool2d_opencl{suffix}"
        text = path.read_text()
        path.write_text(text + "\n")
        with pytest.raises(PutBackError, match=message), override(folder):
            build_on_textures()
        path.write_text(text)


def test_a_dump_holds_the_function_and_tvms_kernel(dumped):
    assert list(tir2cl.compile(dumped)) == ["difference"]
    assert dumped.with_suffix(".cl").read_text().startswith("// Function: difference_kernel\n")
    assert (dumped.parent / "original" / dumped.name).read_text() == dumped.read_text()


@pytest.mark.parametrize("suffix", [".tir", ".cl"])
def test_a_dump_renews_files_until_they_are_edited(folder, dumped, suffix):
    path = dumped.with_suffix(suffix)
    with dump(folder):
        build_difference(names=("left", "right"))
    edit(path, "left", "mine")
    before = files_of(folder)
    with pytest.warns(tir2cl.TirWarning, match="is kept"), dump(folder):
        build_difference(64)
    assert files_of(folder) == before


def test_a_dump_on_a_full_disk_changes_nothing(folder, dumped):
    before = files_of(folder)
    with pytest.raises(tir2cl.InputError, match="cannot write"), full_disk(), dump(folder):
        build_difference(64)
    assert files_of(folder) == before


def test_a_dump_spares_a_file_that_it_did_not_write(folder):
    folder.mkdir()
    (folder / "difference.tir").write_text("mine")
    with pytest.warns(tir2cl.TirWarning, match="is kept"), dump(folder):
        build_difference()
    assert (folder / "difference.tir").read_text() == "mine"


def test_functions_of_one_name_are_told_apart(folder, ship):
    with dump(folder):
        build_difference(16)
        build_difference(32)
    edit(folder / "difference-2.tir", " - ", " + ")
    with override(folder):
        short, long = build_difference(16), build_difference(32)
    assert_array_equal(subtract(ship(short), 16), counting(16) * 2)
    assert_array_equal(subtract(ship(long)), counting(32) * 4)


def test_files_that_are_not_edited_are_left_to_tvm(folder, dumped):
    with override(folder) as overriding:
        source = build_difference().imports[0].inspect_source()
    assert (source, overriding.used) == (build_difference().imports[0].inspect_source(), [])


@pytest.mark.parametrize("names", [("x.b", "x_a"), ("x", "x"), ("p2", "p10")])
def test_arguments_arrive_whatever_tvm_sorts_them_by(folder, ship, names):
    with dump(folder):
        build_difference(names=names)
    edit(folder / "difference.tir", " - ", " * T.float32(2) - ")
    with tvm.transform.PassContext(instruments=[override(folder)]):
        built = build_difference(names=names)
    assert_array_equal(subtract(ship(built)), counting(32) * 5)


def test_a_symbolic_size_and_what_tvm_computes_from_it_reach_the_edited_kernel(folder, ship):
    with dump(folder):
        build_difference("n", adds_groups=True)
    assert re.search(r"__kernel.*cse_v", (folder / "difference.cl").read_text())
    edit(folder / "difference.tir", " - b", " + b")
    with override(folder):
        library = ship(build_difference("n", adds_groups=True))
    for size in 21, 0:
        assert_array_equal(subtract(library, size), counting(size) * 4 + (size + 7) // 8)
    assert list(stand_in.launches) == [("difference_kernel", [24, 1, 1], [8, 1, 1])]


REWRITTEN = """
@T.prim_func
def renamed(x: T.Buffer((32,), "float32"), y: T.Buffer((32,), "float32"), z: T.Buffer((32,), "float32")):
    scaled = T.decl_buffer((32,), "float32")
    with T.launch_thread("threadIdx.y", 32) as i:
        scaled[i] = x[i] * T.float32(10)
    b = T.launch_thread("blockIdx.x", 2)
    t = T.launch_thread("threadIdx.x", 16)
    z[b * 16 + t] = scaled[31 - b * 16 - t] - y[b * 16 + t]
"""


@pytest.mark.parametrize("as_opencl", [False, True])
def test_an_edit_may_change_kernels_and_launches(folder, dumped, ship, as_opencl):
    if as_opencl:
        dumped.with_suffix(".cl").unlink()
        tir2cl.compile(REWRITTEN).save(dumped.with_suffix(".cl"))
    else:
        dumped.write_text(REWRITTEN)
    with override(folder):
        built = build_difference()
    assert_array_equal(subtract(ship(built)), counting(32)[::-1] * 30 - counting(32))
    assert [launch[1:] for launch in stand_in.launches] == [([1, 32, 1], [1, 32, 1]), ([32, 1, 1], [16, 1, 1])]


def test_an_edit_of_tvms_own_opencl_goes_in(folder, dumped, ship):
    edit(dumped.with_suffix(".cl"), " - ", " + ")
    with override(folder):
        built = build_difference()
    assert_array_equal(subtract(ship(built)), counting(32) * 4)


def test_a_stored_dump_takes_an_edit(folder, ship):
    shutil.copytree(ROOT / "tests/ship/stored/1/dump", folder)
    edit(folder / "difference.tir", " - ", " + ")
    with override(folder):
        built = build_difference()
    assert_array_equal(subtract(ship(built)), counting(32) * 4)


def test_a_dump_serves_for_another_host(folder, dumped):
    edit(dumped, " - ", " * T.float32(77) - ")
    with override(folder):
        built = build_difference(host={"kind": "llvm", "mtriple": "aarch64-linux-android"})
    assert "77" in built.imports[0].inspect_source()


def test_the_users_own_callback_and_context_are_kept(folder, dumped):
    edit(dumped, " - ", " + ")
    name = "tvm_callback_opencl_postproc"
    tvm.register_global_func(name, lambda code, target: code + "// theirs\n", override=True)
    try:
        with tvm.transform.PassContext(opt_level=1, config={"tirx.disable_vectorize": True}), override(folder):
            context = tvm.transform.PassContext.current()
            build_difference()
        assert (context.opt_level, dict(context.config)) == (1, {"tirx.disable_vectorize": True})
        assert "// theirs" in build_difference().imports[0].inspect_source()
    finally:
        stand_in.tvm_ffi.remove_global_func(name)


def edit_both(path):
    edit(path, " - ", " + ")
    edit(path.with_suffix(".cl"), " - ", " + ")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.with_name("other.tir").write_text(TWICE), "other.tir` matches no function"),
        (lambda path: path.with_name("tir2cl.json").unlink(), "is no dump"),
        (lambda path: path.with_name("tir2cl.json").write_text(json.dumps({"format": 2})), "format 2"),
        (lambda path: path.write_text(TWICE), "2 parameters, and the model passes 3"),
        (lambda path: path.write_text(REWRITTEN.replace("z: T.Buffer((32,", "z: T.Buffer((64,")), "parameter `z`"),
        (lambda path: path.write_text(REWRITTEN + TWICE), "2 functions"),
        (lambda path: edit(path, " - ", " - nothing - "), r"difference\.tir:\d+:\d+: error"),
        (lambda path: edit(path.with_suffix(".cl"), "float*", "int*"), "with TVM's parameters"),
        (lambda path: edit(path.parent / "original" / path.name, " - ", " + "), "only for comparing"),
        (lambda path: tir2cl.compile(REWRITTEN, build_options="-w").save(path.with_suffix(".cl")), "no options"),
        (lambda path: path.with_suffix(".cl").write_text(tir2cl.compile(path).source), "for a plan, which is not"),
        (edit_both, "both"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*is kept as:tir2cl.TirWarning")
def test_what_cannot_go_back_is_an_error(folder, dumped, spoil, message):
    spoil(dumped)
    with pytest.raises(tir2cl.InputError, match=message), override(folder):
        build_difference()
    assert tvm.get_global_func("tvm_callback_opencl_postproc", allow_missing=True) is None


def test_an_edit_that_the_build_does_not_use_is_an_error(folder, dumped):
    edit(dumped, " - ", " + ")
    with pytest.raises(PutBackError, match="original has changed"), override(folder):
        build_difference(64)
    with pytest.raises(PutBackError, match="matches no function of this build"), override(folder):
        SAMPLE["build"]()
    outer = tvm.transform.PassContext(instruments=[override(folder)])
    with pytest.raises(PutBackError, match="is dropped by any PassContext"), outer, tvm.transform.PassContext():
        build_difference()
    with pytest.raises(ZeroDivisionError), override(folder):
        build_difference(1 // 0)


def test_load_takes_sizes_and_scalars(tmp_path, ship):
    tir2cl.compile(AXPY + TWICE).save(tmp_path / "out.cl")
    library = ship(load(tmp_path / "out.cl"))
    assert_array_equal(call(library["axpy"], counting(13), counting(13), 0.5)[1], counting(13) * 0.5 + 1)
    with pytest.raises(Exception, match="Mismatched A"):
        call(library["twice"], counting(8, 4), counting(4, 8))


@pytest.mark.filterwarnings("ignore:(?s).*`image`:tir2cl.TirWarning")
def test_load_allocates_images_as_this_tvm_does(ship):
    library, before = ship(load(blur(is_array=True))), set(stand_in.images)
    assert_array_equal(call(library["blur"], counting(60), counting(60))[1], blurred(counting(60)))
    assert set(stand_in.images) <= before
    with pytest.raises(PutBackError, match="`image` is an image2d,"):
        load(blur())


def test_load_keeps_the_hosts_loops_branches_and_assertions(ship):
    library = ship(
        load("""
@T.prim_func
def digits(A: T.Buffer((1,), "int32"), n: T.int32):
    assert n < 9, "too many digits"
    for i in range(1, n + 1):
        if i % 3 != 0 and i != 4:
            t = T.launch_thread("threadIdx.x", 1)
            A[t] = A[t] * 10 + i
""")
    )
    assert call(library["digits"], np.zeros(1, np.int32), 7)[0][0] == 1257
    with pytest.raises(Exception, match="too many digits"):
        call(library["digits"], np.zeros(1, np.int32), 9)


def write_put_program(folder, values, dtype):
    """`f(out, a, b)` stores each of a plan's expressions of `a` and `b`."""
    source = "// Function: put\n__kernel void put(__global long* out, int at, long value) { out[at] = value; }\n"
    params = [{"name": "out", "dtype": "int64", "shape": [len(values)], "memory": "buffer"}]
    params += [{"name": name, "dtype": dtype, "shape": [], "memory": "scalar"} for name in "ab"]
    arguments = [["out", {"dtype": "int32", "value": i}, {"dtype": "int64", "value": v}] for i, v in enumerate(values)]
    steps = [{"kernel": "put", "args": each, "global": [1], "local": [1]} for each in arguments]
    function = {"name": "f", "params": params, "temporaries": [], "steps": steps}
    (folder / "f.cl").write_text(source)
    (folder / "f.plan.json").write_text(json.dumps({"format": 1, "functions": [function]}))


def test_tvm_computes_a_plans_expressions_as_we_do(tmp_path, ship):
    binary = "add sub mul min max bitand bitor bitxor floordiv floormod div mod eq ne lt le gt ge and or"
    values = [[operator, "a", "b"] for operator in binary.split(" ")]
    values += [["shl", "b", 3], ["shr", "a", 1], ["not", "a"], ["select", "a", "b", 9], ["ceil_log2", "b"]]
    write_put_program(tmp_path, values, "int32")
    library, ours = ship(load(tmp_path / "f.cl")), tir2cl.load(tmp_path / "f.cl")
    for a, b in (-7, 5), (0, 1), (8, 8):
        expected = np.zeros(len(values), np.int64)
        ours(expected, a, b)
        assert_array_equal(call(library["f"], np.zeros_like(expected), a, b)[0], expected)


def test_our_bytes_for_a_module_are_tvms(tmp_path):
    load(TWICE).export_library(str(tmp_path / "twice.so"))
    ours = tir2cl.compile(TWICE)
    kernels, source = stand_in.read_module(ours.tvm_bytes((0, 21)))
    assert stand_in.read_module(b"".join((tmp_path / "twice.so").read_bytes().partition(FORMAT_CL)[1:]))[0] == kernels
    assert _native.split_kernels(source) == list(ours.kernels.items())
    # The older layout lacks a list with an `int32` for each argument.
    assert len(ours.tvm_bytes((0, 21))) - len(ours.tvm_bytes((0, 20))) == 8 + 2 * 4


def test_the_page_on_editing_runs(tmp_path, monkeypatch, ship):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "samples/round_trip")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/editing.md").read_text(), re.DOTALL):
        exec(block, names)  # noqa: S102 - our own page
    actual, pooled = run_model(ship(names["executable"]))
    assert_allclose(actual, np.maximum(pooled, 0), atol=1e-5)


def test_a_loaded_module_travels_over_rpc(tmp_path):
    load(TWICE).export_library(str(tmp_path / "twice.so"))
    prepare = "from tir2cl.tvm import stand_in; stand_in.install()"
    server = tvm.rpc.Server("127.0.0.1", server_init_callback=partial(exec, prepare, {}))
    try:
        remote = tvm.rpc.connect("127.0.0.1", server.port)
        remote.upload(str(tmp_path / "twice.so"))
        values, out = (tvm.runtime.tensor(counting(4, 8), remote.device("opencl")) for _ in range(2))
        remote.load_module("twice.so")["twice"](values, out)
        assert_array_equal(out.numpy(), counting(4, 8) * 2)
    finally:
        server.terminate()


OVERFLOWS = [
    (["add", "a", "b"], (2**62, 2**61), (2**62, 2**62)),
    (["sub", "a", "b"], (-(2**62), 2**61), (-(2**62), 2**62 + 1)),
    (["floormod", ["mul", "a", "b"], 1000], (2**31, -(2**31)), (2**32, 2**32 + 1)),
    (["shl", "a", "b"], (-3, 60), (1, 64)),
    (["shr", "a", "b"], (-3, 63), (1, -1)),
    (["select", "a", ["floordiv", 7, "b"], 5], (0, 0), (1, 0)),
    (["div", "a", "b"], (-7, -1), (-(2**63), -1)),
]


@pytest.mark.parametrize(("value", "good", "bad"), OVERFLOWS)
def test_tvm_refuses_the_arithmetic_that_we_do(tmp_path, ship, value, good, bad):
    write_put_program(tmp_path, [value], "int64")
    library, ours = ship(load(tmp_path / "f.cl")), tir2cl.load(tmp_path / "f.cl")
    ours(expected := np.zeros(1, np.int64), *good)
    assert_array_equal(call(library["f"], np.zeros(1, np.int64), *good)[0], expected)
    with pytest.raises(tir2cl.InputError, match="no 64-bit value"):
        ours(expected, *bad)
    with pytest.raises(Exception, match="no 64-bit value"):
        call(library["f"], expected, *bad)
