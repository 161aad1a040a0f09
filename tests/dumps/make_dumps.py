"""Prints small operators with TVM 0.27, as the `.tir` files beside this script, with TVM's OpenCL for some.

    python tests/dumps/make_dumps.py

The files are kept in git, so that the tests need no TVM. test_dumps.py has the NumPy result of each.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tvm
from tvm import relax, te, topi
from tvm.s_tir import dlight

Node = Any
FOLDER = Path(__file__).parent
PHONE = {"kind": "llvm", "mtriple": "aarch64-linux-android"}
BUFFERS = tvm.target.Target("qcom/adreno-opencl", host=PHONE)
TEXTURES = tvm.target.Target("qcom/adreno-opencl-texture", host=PHONE)


def softmax() -> list[Node]:
    scores = te.placeholder((5, 70), name="scores")
    return [scores, topi.nn.softmax(scores)]


def dense_relu() -> list[Node]:
    rows, weights = te.placeholder((24, 40), name="rows"), te.placeholder((36, 40), name="weights")
    return [rows, weights, topi.nn.relu(topi.nn.dense(rows, weights))]


def rms_norm() -> list[Node]:
    rows = te.placeholder((te.var("tokens", "int64"), 48), "float16", name="rows")
    gain = te.placeholder((48,), "float16", name="gain")
    k = te.reduce_axis((0, 48), "k")
    squares = te.compute(rows.shape[:1], lambda i: te.sum(rows[i, k].astype("float32") * rows[i, k], k), name="squares")

    def scale(i: Node, j: Node) -> Node:
        return (rows[i, j] * te.rsqrt(squares[i] / 48 + 1e-3)).astype("float16") * gain[j]

    return [rows, gain, te.compute(rows.shape, scale, name="normed")]


def four_bit_product() -> list[Node]:
    packed, scales = te.placeholder((24, 8), "uint32", name="packed"), te.placeholder((24, 2), name="scales")
    vector = te.placeholder((1, 64), name="vector")

    def decode(row: Node, column: Node) -> Node:
        nibble = (packed[row, column // 8] >> (column % 8 * 4).astype("uint32")) & tvm.tirx.const(15, "uint32")
        return (nibble.astype("float32") - 7) * scales[row, column // 32]

    return [packed, scales, vector, topi.nn.dense(vector, te.compute((24, 64), decode, name="weights"))]


def transpose() -> list[Node]:
    matrix = te.placeholder((te.var("rows"), te.var("columns")), "int16", name="matrix")
    return [matrix, topi.transpose(matrix)]


def argmax() -> list[Node]:
    values = te.placeholder((6, 50), name="values")
    return [values, topi.argmax(values, axis=1)]


def running_total() -> list[Node]:
    counts = te.placeholder((3, 37), "int32", name="counts")
    return [counts, topi.gpu.cumsum(counts, axis=1)]


def schedule(operator: Callable[[], list[Node]]) -> Node:
    """A module with the operator as dlight schedules it."""
    with BUFFERS:
        function = te.create_prim_func(operator()).with_attr("global_symbol", operator.__name__)
        gpu = dlight.gpu
        rules = gpu.Matmul(), gpu.GEMV(), gpu.Reduction(), gpu.GeneralReduction(), gpu.Transpose(), gpu.Fallback()
        return dlight.ApplyDefaultSchedule(*rules)(tvm.IRModule({operator.__name__: function}))


@dataclass
class Build:
    """The module of a build as it enters `SplitHostDevice` and as it leaves, and TVM's own OpenCL."""

    lowered: Node
    split: Node
    opencl: str


def watch(build: Callable[[], object]) -> Build:
    seen, kernels = [], {}

    @tvm.ir.instrument.pass_instrument
    class Watcher:
        def run_before_pass(self, module: Node, info: Node) -> None:
            if info.name.endswith("SplitHostDevice"):
                seen.append(module.clone())

        run_after_pass = run_before_pass

    def keep(source: str, target: Node) -> str:
        name = re.findall(r"__kernel void (\w+)", source)[-1]
        kernels[name] = f"// Function: {name}\n{source}"
        return source

    tvm.register_global_func("tvm_callback_opencl_postproc", keep, override=True)
    with tvm.transform.PassContext(instruments=[Watcher()]):
        build()
    return Build(seen[-2], seen[-1], "".join(sorted(kernels.values())))


def lower(operator: Callable[[], list[Node]]) -> Build:
    return watch(lambda: tvm.tirx.build(schedule(operator), BUFFERS))


def texture_layers() -> Build:
    """A strided convolution with ReLU, and the layout changes that TVM puts around it."""
    shapes = {"image": (1, 8, 9, 9), "filters": (12, 8, 3, 3)}
    image, filters = (relax.Var(name, relax.TensorType(shape, "float32")) for name, shape in shapes.items())
    builder = relax.BlockBuilder()
    with builder.function("main", [image, filters]):
        with builder.dataflow():
            features = relax.op.nn.conv2d(image, filters, strides=2, padding=1)
            result = builder.emit_output(relax.op.nn.relu(features))
        builder.emit_func_output(result)
    # TVM's pipeline for textures lacks the final passes that its caller expects.
    passes = tvm.tirx.get_default_tir_pipeline(BUFFERS), *tvm.tirx.get_tir_pipeline("default")[1:]
    tvm.tirx.register_tir_pipeline("textures", lambda: passes)
    pipeline = relax.get_default_pipeline(TEXTURES)
    return watch(lambda: tvm.compile(builder.get(), TEXTURES, relax_pipeline=pipeline, tir_pipeline="textures"))


def main() -> None:
    def save(name: str, module: Node) -> None:
        (FOLDER / f"{name}.tir").write_text(module.script() + "\n")

    operators = softmax, dense_relu, rms_norm, four_bit_product
    # TVM cannot lower the transposition, whose shared memory has a symbolic size.
    for operator in *operators, transpose:
        save(f"{operator.__name__}.scheduled", schedule(operator))
    for operator in argmax, running_total:
        save(f"{operator.__name__}.split", lower(operator).split)
    builds = {operator.__name__: lower(operator) for operator in operators} | {"texture_layers": texture_layers()}
    for name, build in builds.items():
        save(f"{name}.lowered", build.lowered)
        (FOLDER / f"{name}.lowered.cl").write_text(build.opencl)


if __name__ == "__main__":
    main()
