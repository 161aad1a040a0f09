"""A small convolutional model in Relax, and its build for an Adreno. docs/editing.md takes it through tir2cl."""

from typing import Any

import tvm
from tvm import relax

# Relax renamed this in TVM 0.26.
Tensor = getattr(relax, "TensorStructInfo", None) or relax.TensorType


def model() -> Any:
    """Takes an image and filters, and gives a 3 x 3 convolution with ReLU, pooled 2 x 2."""
    image = relax.Var("image", Tensor((1, 8, 14, 14), "float32"))
    filters = relax.Var("filters", Tensor((16, 8, 3, 3), "float32"))
    builder = relax.BlockBuilder()
    with builder.function("main", [image, filters]):
        with builder.dataflow():
            features = relax.op.nn.relu(relax.op.nn.conv2d(image, filters, padding=1))
            pooled = builder.emit_output(relax.op.nn.max_pool2d(features, pool_size=2, strides=2))
        builder.emit_func_output(pooled)
    return builder.get()


def build(target: str = "qcom/adreno-opencl", host: Any = "llvm", tir_pipeline: str = "default") -> Any:
    chosen = tvm.target.Target(target, host=host)
    return tvm.compile(model(), chosen, relax_pipeline=relax.get_default_pipeline(chosen), tir_pipeline=tir_pipeline)
