"""The sizes and weights of a Llama-like decoder, quantised to 4 bits as MLC-LLM's `q4f16_1` is."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TINY = "tiny"
GROUP = 32
"""How many weights of a row share a scale."""
ZERO = 7
SHIFTS = np.arange(0, 32, 4, dtype=np.uint32)
Array = NDArray[Any]


@dataclass(frozen=True)
class Config:
    """The names are those of a `config.json`, and the defaults are the tiny model's."""

    hidden_size: int = 128
    intermediate_size: int = 192
    num_hidden_layers: int = 2
    num_attention_heads: int = 2
    num_key_value_heads: int = 1
    vocab_size: int = 256
    rms_norm_eps: float = 1e-5
    rope_theta: float = 10000
    tie_word_embeddings: bool = False

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.num_attention_heads

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of each weight. A matrix has a row for each output."""
        hidden, inner = self.hidden_size, self.intermediate_size
        layer = {
            "attention_norm": (hidden,),
            "qkv": (hidden + 2 * self.num_key_value_heads * self.head_size, hidden),
            "out": (hidden, hidden),
            "mlp_norm": (hidden,),
            "gate_up": (2 * inner, hidden),
            "down": (hidden, inner),
        }
        layers = {f"{name}{i}": shape for i in range(self.num_hidden_layers) for name, shape in layer.items()}
        return {"embedding": (self.vocab_size, hidden), **layers, "norm": (hidden,), "head": (self.vocab_size, hidden)}


def file_of(model: str, name: str) -> Path:
    """`model` is a folder, or a name on Hugging Face."""
    if Path(model).is_dir():
        return Path(model, name)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, name))


def read_config(model: str) -> Config:
    if model == TINY:
        return Config()
    stored = json.loads(file_of(model, "config.json").read_text())
    config = Config(**{each.name: stored[each.name] for each in fields(Config)})
    has_extras = any(stored.get(key) for key in ("rope_scaling", "attention_bias", "mlp_bias"))
    if stored["model_type"] != "llama" or has_extras or stored.get("head_dim", config.head_size) != config.head_size:
        raise SystemExit(f"`{model}` is not a plain Llama, which is all that this sample builds")
    return config


def _seeded(config: Config) -> dict[str, Array]:
    random = np.random.default_rng(0)
    return {
        name: random.normal(0, shape[1] ** -0.5, shape) if len(shape) == 2 else random.uniform(0.8, 1.2, shape)
        for name, shape in config.shapes().items()
    }


def _trained(model: str, config: Config) -> dict[str, Array]:
    import ml_dtypes  # noqa: F401 - gives NumPy bfloat16
    from safetensors.numpy import load_file

    stored = load_file(file_of(model, "model.safetensors"))
    parts = {
        "embedding": ["model.embed_tokens"],
        "norm": ["model.norm"],
        "head": ["model.embed_tokens" if config.tie_word_embeddings else "lm_head"],
    }
    for i in range(config.num_hidden_layers):
        for name, suffixes in {
            "attention_norm": ["input_layernorm"],
            "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
            "out": ["self_attn.o_proj"],
            "mlp_norm": ["post_attention_layernorm"],
            "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
            "down": ["mlp.down_proj"],
        }.items():
            parts[f"{name}{i}"] = [f"model.layers.{i}.{suffix}" for suffix in suffixes]
    return {name: np.concatenate([stored[f"{part}.weight"] for part in each]) for name, each in parts.items()}


def quantize(matrix: Array) -> list[Array]:
    """Eight weights in each `uint32`, and the scales."""
    groups = matrix.astype(np.float32).reshape(len(matrix), -1, GROUP)
    scales = np.maximum(np.abs(groups).max(2) / ZERO, 1e-6).astype(np.float16)
    codes = np.clip(np.round(groups / scales[..., None]) + ZERO, 0, 2 * ZERO).astype(np.uint32)
    return [np.bitwise_or.reduce(codes.reshape(len(matrix), -1, len(SHIFTS)) << SHIFTS, 2), scales]


def dequantize(words: Array, scales: Array) -> Array:
    codes = (words[..., None] >> SHIFTS & 15).astype(np.float32).reshape(*scales.shape, GROUP)
    return np.reshape((codes - ZERO) * scales[..., None].astype(np.float32), (len(words), -1))


def read_weights(model: str, config: Config) -> dict[str, list[Array]]:
    """The arrays of each weight, in the order of `Config.shapes`."""
    weights = _seeded(config) if model == TINY else _trained(model, config)
    return {
        name: quantize(weights[name]) if len(shape) == 2 else [weights[name].astype(np.float16)]
        for name, shape in config.shapes().items()
    }
