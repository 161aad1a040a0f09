"""Constants, weights and whole models in the Python API."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tir2cl
from programs import counting

AFFINE = """
@T.prim_func
def affine(x: T.Buffer((8,), "float32"), w: T.Buffer((8,), "float32"), b: T.Buffer((8,), "float32"), y: T.Buffer((8,), "float32")):
    i = T.launch_thread("threadIdx.x", 8)
    y[i] = x[i] * w[i] + b[i]
"""  # noqa: E501 - TIR
X, W, B = counting(8), counting(8) + 1, counting(8) * 10


@pytest.fixture
def tvm():
    return pytest.importorskip("tvm", reason="TVM is not installed")


def test_calls_leave_out_the_weights_which_are_copies():
    weights = {"w": W.copy(), "b": B, "unused": X}
    module = tir2cl.compile(AFFINE, constants=["w", 2], weights=weights)
    weights["w"][:] = 0
    assert list(module.weights) == ["w", "b"]
    assert_array_equal(module.function.run(X)[0], X * W + B)
    module(X * 2, out := np.zeros_like(X))
    assert_array_equal(out, X * 2 * W + B)
    with pytest.raises(TypeError, match=r"takes \(x, y\)"):
        module(X, W, B, out)


def test_a_constant_without_a_value_is_an_argument():
    function = tir2cl.compile(AFFINE, constants=["w", "b"], weights={"w": W}).function
    for bias in B, -B:
        assert_array_equal(function.run(X, bias)[0], X * W + bias)


def test_a_saved_module_takes_its_weights_from_a_file(tmp_path):
    module = tir2cl.compile(AFFINE, constants=["w", "b"], weights={"w": W, "b": B})
    module.save(tmp_path / "f.cl")
    np.savez(tmp_path / "f.npz", **module.weights)
    assert_array_equal(tir2cl.load(tmp_path / "f.cl", weights=tmp_path / "f.npz").function.run(X)[0], X * W + B)


def test_check_uses_a_modules_weights():
    module = tir2cl.compile(AFFINE, constants=["w", "b"], weights={"w": W, "b": B})
    assert tir2cl.check(module, inputs={"x": X}, expect={"y": X * W + B})
    assert not tir2cl.check(module, inputs={"x": X}, weights={"b": -B}, expect={"y": X * W + B})
    with pytest.raises(tir2cl.UsageError, match="different weights"):
        tir2cl.diff(module, tir2cl.compile(AFFINE, constants=["w", "b"], weights={"w": W, "b": -B}))


def test_weights_that_do_not_fit_are_errors():
    with pytest.raises(tir2cl.InputError, match="no weight has the name of a constant"):
        tir2cl.compile(AFFINE, weights={"w": W})
    with pytest.raises(tir2cl.InputError, match="`w`"):
        tir2cl.compile(AFFINE, constants=["w"], weights={"w": W[:4]}).function.run(X, B)


def two_layers(relax, first, second):
    """Gives `relu(x @ first) @ second + x @ first`, with both matrices bound as constants."""
    tensor = getattr(relax, "TensorStructInfo", None) or relax.TensorType
    builder, x = relax.BlockBuilder(), relax.Var("x", tensor((4, 16), "float32"))
    shared = relax.const(first)
    with builder.function("main", [x]):
        with builder.dataflow():
            hidden = relax.op.matmul(relax.op.nn.relu(relax.op.matmul(x, shared)), relax.const(second))
            out = builder.emit_output(hidden + relax.op.matmul(x, shared))
        builder.emit_func_output(out)
    return builder.get()


@pytest.mark.parametrize(("float16", "least", "most"), [(False, 0, 1e-5), (True, 1e-5, 2e-2)])
def test_an_irmodule_brings_its_bound_constants(tvm, float16, least, most):
    random = np.random.default_rng(0)
    x, first, second = (random.uniform(-1, 1, (rows, 16)).astype(np.float32) for rows in (4, 16, 16))
    mod, expected = two_layers(tvm.relax, first, second), np.maximum(x @ first, 0) @ second + x @ first
    (actual,) = tir2cl.compile(mod, level=3, float16=float16).function.run(x)
    assert least <= np.abs(actual - expected).max() < most
    if float16:
        (report,) = tir2cl.check(mod, level=3, float16=True, inputs={"x": x}).functions
        assert report.layers.float16_errors[0].largest == pytest.approx(np.abs(actual - expected).max(), rel=0.5)
    else:
        printed = tvm.relax.transform.LegalizeOps()(mod).script(show_meta=True)
        assert_allclose(tir2cl.compile(printed).function.run(x)[0], expected, atol=most)
        assert_allclose(tir2cl.tune(mod, trials=1).module.function.run(x)[0], expected, atol=most)
