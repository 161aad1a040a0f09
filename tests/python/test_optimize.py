"""`optimize`, and what `dump` and `override` share with it. The builds are TVM's own, and run through `stand_in`."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tir2cl
from programs import counting
from tir2cl.tvm import PutBackError, dump, optimize, override

tvm = pytest.importorskip("tvm", reason="TVM is not installed")
from tvm.s_tir import dlight  # noqa: E402

from building import SAMPLE, build_difference, build_on_textures, call, edit, run_model, subtract, tensor  # noqa: E402

pytestmark = pytest.mark.usefixtures("opencl")
TARGET = tvm.target.Target("opencl", host="llvm")


def parse(text):
    return tvm.script.from_source(text, {"T": tvm.script.tirx})


def unscheduled(formula, size=32):
    """A module with `f(x, out)`."""
    x = tvm.te.placeholder((size,), name="x")
    out = tvm.te.compute((size,), lambda i: formula(x[i]), name="out")
    return tvm.IRModule({"f": tvm.te.create_prim_func([x, out]).with_attr("global_symbol", "f")})


def scheduled(module):
    with TARGET:
        return dlight.ApplyDefaultSchedule(dlight.gpu.Fallback())(module)


def apply(library, values):
    return call(library["f"], values, np.zeros_like(values))[1]


@pytest.mark.parametrize("build", [build_on_textures, lambda: SAMPLE["build"]("qcom/adreno-opencl-texture")])
def test_a_model_on_textures_is_right_with_our_kernels(ship, build):
    with optimize(target="adreno-740") as optimizing:
        built = build()
    assert (set(optimizing.replaced.values()), optimizing.kept) == ({"unscheduled"}, {})
    actual, pooled = run_model(ship(built))
    assert_allclose(actual, np.maximum(pooled, 0), atol=1e-5)


def test_tvms_own_kernels_for_that_model_are_wrong(ship):
    actual, pooled = run_model(ship(build_on_textures()))
    assert not np.allclose(actual, np.maximum(pooled, 0), atol=0.1)


def test_a_function_that_was_scheduled_by_hand_is_replaced_inside_the_builds_own_context(ship):
    enter = tvm.transform.PassContext.__enter__
    with optimize() as optimizing, tvm.transform.PassContext(opt_level=1, config={"tirx.disable_cse_tir": True}):
        context = tvm.transform.PassContext.current()
        built = build_difference("n")
    assert (context.opt_level, dict(context.config)) == (1, {"tirx.disable_cse_tir": True})
    assert optimizing.replaced == {"difference": "scheduled"}
    assert_array_equal(subtract(ship(built), 21), counting(21) * 2)
    assert tvm.transform.PassContext.__enter__ is enter
    assert not tvm.transform.PassContext.current().instruments


def test_an_unscheduled_form_serves_only_the_function_that_came_from_it(ship):
    other = scheduled(unscheduled(lambda x: x * 3))
    swap = tvm.transform.module_pass(lambda module, context: other, opt_level=0, name="Swap")
    with optimize() as optimizing:
        first = scheduled(unscheduled(lambda x: x * 2))
        doubling = tvm.tirx.build(first, TARGET)
        assert optimizing.replaced == {"f": "unscheduled"}
        tripling = tvm.tirx.build(swap(first), TARGET)
        assert optimizing.replaced == {"f": "scheduled"}
    assert_array_equal(apply(ship(doubling), counting(32)), counting(32) * 2)
    assert_array_equal(apply(ship(tripling), counting(32)), counting(32) * 3)


VIEWS = """
@T.prim_func(s_tir=True)
def f(a: T.handle, b: T.handle):
    A = T.match_buffer(a, (64,), "float32", offset_factor=1)
    B = T.match_buffer(b, (64,), "float32", offset_factor=1)
    for i in T.thread_binding(16, thread="threadIdx.x"):
        for j in T.LOOP(4):
            B[i * 4 + j] = A[i * 4 + j] * T.float32(2)
"""


def double_view(library, start):
    """Doubles 64 values from `start` into a place that is twice as far into its own tensor."""
    values, out = tensor(counting(256)), tensor(np.zeros(256, np.float32))
    library["f"](*(each._create_view((64,), "float32", at * 4) for each, at in ((values, start), (out, 2 * start))))
    expected = np.zeros(256, np.float32)
    expected[2 * start :][:64] = counting(256)[start:][:64] * 2
    assert_array_equal(out.numpy(), expected)


def test_a_view_keeps_its_offset(ship):
    with optimize(level=0):
        single, wide = (tvm.tirx.build(parse(VIEWS.replace("LOOP", each)), TARGET) for each in ("serial", "vectorized"))
    double_view(ship(single), 3)
    double_view(library := ship(wide), 16)
    with pytest.raises(Exception, match="must be a multiple of 64 bytes"):
        double_view(library, 3)


EXTERNAL = """
@T.prim_func(s_tir=True)
def f(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
    for i in T.thread_binding(8, thread="threadIdx.x"):
        B[i] = A[i] * T.call_extern("float32", "rootn", T.float32(8), 3)
"""


def test_what_we_cannot_compile_stays_tvms_unless_it_is_wrong(ship):
    with pytest.warns(tir2cl.TirWarning, match="`f` keeps TVM's kernels"), optimize() as optimizing:
        built = tvm.tirx.build(parse(EXTERNAL), TARGET)
    assert (optimizing.replaced, list(optimizing.kept)) == ({}, ["f"])
    assert_allclose(apply(ship(built), counting(8)), counting(8) * 2, rtol=1e-5)
    with pytest.raises(PutBackError, match="is wrong, since it calls `atan`"), optimize():
        tvm.tirx.build(parse(EXTERNAL.replace("A[i]", "T.atan(A[i])")), TARGET)


def test_maths_that_tvm_misnames_is_replaced(folder, ship):
    def build():
        return tvm.tirx.build(scheduled(unscheduled(tvm.tirx.atan)), TARGET)

    with pytest.warns(tir2cl.TirWarning, match="a name that OpenCL lacks"), dump(folder):
        assert "atanf(" in build().imports[0].inspect_source()
    with pytest.warns(tir2cl.TirWarning, match="ours go in their place"), override(folder):
        built = build()
    assert_allclose(apply(ship(built), counting(32)), np.arctan(counting(32)), rtol=1e-5)


def test_a_build_that_is_not_seen_is_an_error():
    with pytest.raises(PutBackError, match="no OpenCL function was built"), optimize():
        tvm.tirx.build(unscheduled(lambda x: x), "llvm")
    with pytest.raises(tir2cl.InputError, match="nowhere"), optimize(records="nowhere.jsonl"):
        build_difference()


def test_override_takes_an_edit_of_the_unscheduled_form_and_optimises_the_rest(folder, ship):
    with dump(folder):
        SAMPLE["build"]()
    convolution = folder / "source/fused_conv2d_relu.tir"
    assert "thread" not in convolution.read_text().partition("with T.sblock")[2]
    edit(convolution, "], T.float32(0.0))\n", "], T.float32(2.0))\n")
    edit(convolution, "- T.int64(1)], T.float32(2.0))", "- T.int64(1)], T.float32(0.0))")
    with override(folder, optimize=True) as overriding:
        built = SAMPLE["build"]()
    assert (overriding.used, overriding.replaced) == ([convolution], {"max_pool2d": "unscheduled"})
    actual, pooled = run_model(ship(built))
    assert_allclose(actual, np.maximum(pooled, 2), atol=1e-5)


def test_a_dump_keeps_an_edited_argument_file(folder):
    with dump(folder):
        SAMPLE["build"]()
    path = folder / "max_pool2d.args.json"
    assert json.loads(path.read_text())["functions"]["max_pool2d"]["calls"] == {"main": 1}
    edit(path, '"main": 1', '"main": 7')
    with dump(folder), override(folder):
        SAMPLE["build"]()
    assert '"main": 7' in path.read_text()


def test_a_recorded_winner_goes_in_with_its_branches_and_temporaries(folder, tmp_path, ship, opencl):
    def build():
        return tvm.tirx.build(scheduled(unscheduled(lambda x: x * 2, tvm.tirx.Var("n", "int32"))), TARGET)

    with dump(folder):
        build()
    records = tmp_path / "records.jsonl"
    tir2cl.tune(folder, records=records, trials=1)
    record = json.loads(records.read_text().splitlines()[-1]) | {"tir": BY_SIZE}
    records.write_text(json.dumps(record) + "\n")
    with optimize(records=records):
        built = build()
    library = ship(built)
    for size in 1, 21:
        assert_array_equal(apply(library, counting(size)), counting(size) * 2)
    assert [launch[0] for launch in opencl.launches] == ["f_kernel", "f_kernel_1", "f_kernel_2"]


BY_SIZE = """
@T.prim_func
def f(x_handle: T.handle, out_handle: T.handle):
    n = T.int32()
    x = T.match_buffer(x_handle, (n,))
    out = T.match_buffer(out_handle, (n,))
    if n == 1:
        i = T.launch_thread("threadIdx.x", 1)
        out[i] = x[i] * T.float32(2)
    else:
        copy = T.decl_buffer((n,), "float32")
        with T.launch_thread("blockIdx.x", n) as j:
            copy[n - 1 - j] = x[j]
        k = T.launch_thread("blockIdx.x", n)
        out[k] = copy[n - 1 - k] * T.float32(2)
"""
