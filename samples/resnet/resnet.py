"""A trained ResNet-18 as a Relax module, with a photograph and the names of its classes. See docs/tutorial.md."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tvm import relax
from tvm.relax import op

Array = NDArray[Any]
Expr = Any
# Relax renamed this in TVM 0.26.
Tensor = getattr(relax, "TensorStructInfo", None) or relax.TensorType


def trained_weights() -> dict[str, Array]:
    """Those of timm/resnet18.a1_in1k, under PyTorch's names."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    return dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))


def labels() -> list[str]:
    """ImageNet's classes. timm's model does not list them, and this one's configuration does."""
    from huggingface_hub import hf_hub_download

    names = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_text())["id2label"]
    return [names[str(i)] for i in range(len(names))]


def photograph() -> Array:
    """scikit-image's cup of coffee, cropped, scaled and normalised as the network expects."""
    from skimage import data, transform

    pixels = transform.resize(data.coffee()[:, 100:500], (224, 224))
    normal = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(normal.transpose(2, 0, 1)[None], np.float32)


def network(weights: dict[str, Array], shape: tuple[int, ...]) -> tuple[Any, dict[str, Array]]:
    """A module whose `main` gives a score for each class, and the values of the parameters that follow its image."""
    builder = relax.BlockBuilder()
    params = [relax.Var("image", Tensor(shape, "float32"))]
    values = {}

    def param(name: str, array: Array) -> Expr:
        values[name := name.replace(".", "_")] = np.ascontiguousarray(array)
        params.append(relax.Var(name, Tensor(array.shape, "float32")))
        return params[-1]

    def convolve(x: Expr, conv: str, norm: str, stride: int = 1) -> Expr:
        """With its batch norm folded in."""
        scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + np.float32(1e-5))
        filters = weights[f"{conv}.weight"] * scale[:, None, None, None]
        bias = (weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale).reshape(1, -1, 1, 1)
        total = op.nn.conv2d(x, param(conv, filters), strides=stride, padding=filters.shape[2] // 2)
        return builder.emit(total + param(f"{conv}_bias", bias))

    with builder.function("main", attrs={"num_input": 1}):
        with builder.dataflow():
            x = op.nn.max_pool2d(op.nn.relu(convolve(params[0], "conv1", "bn1", 2)), pool_size=3, strides=2, padding=1)
            for block in sorted({name[: len("layer1.0")] for name in weights if name.startswith("layer")}):
                x = builder.emit(x)
                shrinks = f"{block}.downsample.0.weight" in weights
                inner = op.nn.relu(convolve(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1))
                inner = convolve(inner, f"{block}.conv2", f"{block}.bn2")
                x = op.nn.relu(
                    inner + (convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x)
                )
            features = op.reshape(builder.emit(op.nn.adaptive_avg_pool2d(x, (1, 1))), (1, -1))
            dense = param("fc", weights["fc.weight"].T)
            scores = builder.emit_output(op.matmul(features, dense) + param("fc_bias", weights["fc.bias"]))
        builder.emit_func_output(scores, params=params)
    return builder.get(), values
