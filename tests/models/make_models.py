#!/usr/bin/env python3
"""Has TVM print the models that the tests read. test_models.py computes the same functions with NumPy."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import tvm
from tvm import relax
from tvm.relax import op, transform
from tvm.relax.backend.adreno.pipeline import legalize_passes
from tvm.script import relax as R
from tvm.script import tirx as T

HERE = Path(__file__).parent


def residual() -> Any:
    """A stem, two residual blocks of the same shape, a mean and a dense layer."""
    builder, params = relax.BlockBuilder(), []

    def param(name: str, *shape: int) -> Any:
        params.append(relax.Var(name, relax.TensorType(shape, "float32")))
        return params[-1]

    def convolve(x: Any, name: str, channels: int) -> Any:
        total = op.nn.conv2d(x, param(f"{name}.weight", 8, channels, 3, 3), padding=1)
        return total + op.reshape(param(f"{name}.bias", 8), [1, 8, 1, 1])

    with builder.function("main", attrs={"num_input": 1}):
        with builder.dataflow():
            x = builder.emit(op.nn.relu(convolve(param("image", 1, 4, 10, 10), "stem", 4)))
            for block in "block1", "block2":
                x = builder.emit(op.nn.relu(convolve(x, block, 8) + x))
            scores = op.matmul(op.mean(x, axis=[2, 3]), op.permute_dims(param("head.weight", 5, 8)))
            output = builder.emit_output(scores)
        builder.emit_func_output(output, params=params)
    return builder.get()


def symbolic() -> Any:
    """A symbolic size, a tuple of weights, constants of both kinds, reshapes, and results of several origins."""

    @R.function
    def main(x: R.Tensor(("n", 8), "float32"), p: R.Tuple(R.Tensor((8, 8), "float32"), R.Tensor((8,), "float32"))):
        R.func_attr({"num_input": 1})
        n = T.int64()
        with R.dataflow():
            dense = R.add(R.matmul(x, R.permute_dims(p[0])), p[1])
            moved = R.add(R.maximum(dense, R.const(-0.5, "float32")), R.const(np.arange(8, dtype="float32") / 4))
            halves = R.split(R.nn.softmax(R.reshape(moved, (n * 2, 4))), 2, axis=1)
            product = R.multiply(halves[0], halves[1])
            results = (R.reshape(product, (n * 4,)), halves[1], x)
            R.output(results)
        return results

    return tvm.IRModule({"main": main})


def apply(module: Any, *passes: Any) -> Any:
    return tvm.transform.Sequential([*passes, transform.DeadCodeElimination()])(module)


def main() -> None:
    grouping = transform.LegalizeOps(), transform.AnnotateTIROpPattern(), transform.FuseOps()
    with tvm.target.Target("qcom/adreno-opencl-texture", host="llvm") as target:
        textures = apply(residual(), *legalize_passes(target))
    texts = {
        HERE / "../../samples/model/residual.tir": apply(residual(), *grouping, transform.FuseTIR()).script(),
        HERE / "residual.grouped.tir": apply(residual(), *grouping).script(),
        HERE / "residual.textures.tir": textures.script(),
        HERE / "symbolic.tir": apply(symbolic(), grouping[0], transform.RewriteDataflowReshape()).script(
            show_meta=True
        ),
    }
    for path, text in texts.items():
        # The metadata names this script by its whole path.
        path.write_text(re.sub(r'[^"]*make_models\.py', "make_models.py", text) + "\n")


if __name__ == "__main__":
    main()
