"""check, diff, bench and tune."""

import json
import math
import signal
import threading

import pytest
from numpy.testing import assert_array_equal

import tir2cl
from programs import AXPY, TWICE, counting

THRICE = TWICE.replace("float32(2)", "float32(3)")


def test_check_passes_and_reports_progress():
    shares = []
    result = tir2cl.check(TWICE + AXPY, sizes={"n": 11}, progress=shares.append)
    assert result, result
    assert [each.outputs[0].elements for each in result.functions] == [32, 11]
    assert shares[-1] == 1


def test_check_finds_a_race_without_a_device():
    result = tir2cl.check(TWICE.replace("B[i, j] =", "B[i, 0] ="), device="reference")
    assert not result
    (function,) = result.functions
    assert function.status == "faulty"
    assert ("error", 6) in [(each.severity, each.line) for each in function.diagnostics]
    assert "<text>:6:" in str(result)


def test_check_compares_with_given_values():
    given = {"inputs": {"x": counting(4), 2: 2.0}}
    assert tir2cl.check(tir2cl.compile(AXPY), **given, expect={"y": counting(4) * 2 + 1})
    expected = counting(4) * 2 + 1
    expected[3] = math.inf
    (function,) = tir2cl.check(AXPY, **given, expect={"y": expected}).functions
    worst = function.expectations[0].worst
    assert (function.status, worst.index, worst.expected, worst.actual) == ("mismatch", (3,), math.inf, 7)


def test_check_blames_kernels_that_do_something_else():
    (function,) = tir2cl.check(TWICE, kernels=tir2cl.compile(THRICE)).functions
    assert (function.status, function.outputs[0].wrong) == ("mismatch", 32)


def test_diff_tells_an_edit_that_changes_results_from_one_that_does_not(tmp_path):
    assert tir2cl.diff(TWICE, THRICE).functions[0].verdict == "different"
    tir2cl.compile(TWICE.replace("* T.float32(2)", "+ A[i, j]")).save(tmp_path / "sum.cl")
    result = tir2cl.diff(tir2cl.compile(TWICE), tmp_path / "sum.cl", seconds=0.02)
    assert result.functions[0].verdict == "identical"
    assert result.functions[0].speed.ratio > 0


def test_bench_times_each_kernel():
    result = tir2cl.bench(AXPY, warmup=0, seconds=0.02)
    (function,) = result.functions
    assert ([kernel.kernel for kernel in function.kernels], list(function.chosen_sizes)) == (["axpy_kernel"], ["n"])
    assert result.us == function.us.median > 0


def test_tune_gives_a_module_and_tir_that_are_right(tmp_path):
    result = tir2cl.tune(TWICE, trials=2, records=tmp_path / "records")
    assert result.functions[0].speedup >= 1
    for module in result.module, tir2cl.compile(result.tir):
        assert_array_equal(module.function.run(counting(4, 8))[0], counting(4, 8) * 2)
    assert tir2cl.tune(TWICE, trials=2, records=tmp_path / "records").functions[0].recorded


def test_a_late_failure_keeps_the_winners():
    racy = TWICE.replace("def twice", "def racy").replace("B[i, j] =", "B[0, 0] =")
    with pytest.raises(tir2cl.Error, match="race") as caught:
        tir2cl.tune(TWICE + racy, trials=1, jobs=1)
    assert caught.value.result.functions[0].tuned_us > 0


def test_ctrl_c_ends_a_long_call_while_other_threads_run():
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        tir2cl.bench(TWICE, warmup=1e6)


def test_ctrl_c_keeps_the_best_of_a_search():
    with pytest.raises(tir2cl.TuneInterrupted) as caught:
        tir2cl.tune(TWICE, budget=30, progress=lambda _: signal.raise_signal(signal.SIGINT))
    assert_array_equal(caught.value.result.module.function.run(counting(4, 8))[0], counting(4, 8) * 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tir2cl.check("f.cl"), "needs TIR"),
        (lambda: tir2cl.check(TWICE, rtol=-1), "`rtol`"),
        (lambda: tir2cl.check(AXPY, sizes={"m": 1}), "size `m`"),
        (lambda: tir2cl.check(TWICE, inputs={"Z": counting(2)}), "`Z`"),
        (lambda: tir2cl.check(TWICE, expect={"A": counting(4, 8)}), "not an output"),
        (lambda: tir2cl.check(TWICE + AXPY, inputs={0: counting(2)}), "function="),
        (lambda: tir2cl.bench(TWICE, device="reference"), "interpreter"),
        (lambda: tir2cl.tune(TWICE, target="adreno-1"), "adreno-1"),
    ],
)
def test_wrong_requests_are_refused(call, message):
    with pytest.raises(tir2cl.Error, match=message):
        call()


def test_a_scatter_gets_a_row_for_each_of_its_indices():
    scatter = """
@T.prim_func
def scatter(a: T.handle, b: T.handle, c: T.handle):
    count, rows = T.int32(), T.int32()
    values = T.match_buffer(a, (count,))
    indices = T.match_buffer(b, (count,), "int32")
    out = T.match_buffer(c, (rows,))
    i = T.launch_thread("blockIdx.x", count)
    out[indices[i]] = values[i]
"""
    (result,) = tir2cl.check(scatter).functions
    assert result.status == "passed"
    assert result.chosen_sizes["rows"] >= result.chosen_sizes["count"] > 1


def test_tune_times_no_launch_of_a_billion_work_items(tmp_path):
    chunks = """
@T.prim_func
def chunks(a: T.handle):
    rows, count = T.int32(), T.int32()
    A = T.match_buffer(a, (rows, count))
    b = T.launch_thread("blockIdx.x", rows * count)
    part = T.launch_thread("blockIdx.y", 4096)
    if part == 0:
        A[b // count, b % count] = T.float32(1)
"""
    tir2cl.tune(chunks, trials=1, records=tmp_path / "records.jsonl")
    assert json.loads((tmp_path / "records.jsonl").read_text().splitlines()[-1])["sizes"] == {"rows": 64, "count": 64}


def test_each_call_writes_a_page(tmp_path, monkeypatch):
    monkeypatch.setenv("TIR2CL_MESA_DIR", str(tmp_path))
    page = tmp_path / "page.html"
    page.write_text("mine")
    with pytest.warns(tir2cl.TirWarning, match="is kept as"):
        tir2cl.bench(TWICE, seconds=0.01, html=page)
    assert '"command":"bench"' in page.read_text()
    tir2cl.diff(TWICE, tir2cl.compile(THRICE), seconds=0, html=page)
    assert '"verdict":"different"' in page.read_text()
    tir2cl.tune(TWICE, trials=1, html=page)
    assert '"tried":1' in page.read_text()


def test_a_page_costs_neither_an_input_nor_a_search(tmp_path, monkeypatch):
    monkeypatch.setenv("TIR2CL_MESA_DIR", str(tmp_path))
    source = tmp_path / "f.tir"
    source.write_text(TWICE)
    with pytest.raises(tir2cl.UsageError, match="would overwrite"):
        tir2cl.tune(source, html=source)
    with pytest.raises(tir2cl.InputError, match="cannot write") as failure:
        tir2cl.tune(source, trials=1, html="/dev/full")
    assert failure.value.result.functions[0].tried == 1
