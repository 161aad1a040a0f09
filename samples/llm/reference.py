"""The decoder in NumPy, in float32, with the same 4-bit weights."""

import numpy as np
from checkpoint import Array, Config, dequantize


def logits_of(config: Config, weights: dict[str, list[Array]], tokens: list[int]) -> Array:
    """For each position, the scores of the token that follows it."""
    count, size = len(tokens), config.head_size
    heads, shared = config.num_attention_heads, config.num_key_value_heads
    angles = np.arange(count)[:, None, None] * config.rope_theta ** (-np.arange(0, size, 2) / size)
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

    def linear(x: Array, name: str) -> Array:
        return np.asarray(x @ dequantize(*weights[name]).T)

    def norm(x: Array, name: str) -> Array:
        return np.asarray(x / np.sqrt((x * x).mean(-1, keepdims=True) + config.rms_norm_eps) * weights[name][0])

    def rotate(x: Array) -> Array:
        low, high = np.split(x, 2, -1)
        return np.concatenate([low * cos - high * sin, high * cos + low * sin], -1)

    x = dequantize(*(each[tokens] for each in weights["embedding"]))
    for i in range(config.num_hidden_layers):
        qkv = linear(norm(x, f"attention_norm{i}"), f"qkv{i}").reshape(count, -1, size)
        q, k, v = np.split(qkv, [heads, heads + shared], 1)
        k, v = (np.repeat(each, heads // shared, 1) for each in (rotate(k), v))
        scores = np.where(np.tri(count, dtype=bool), np.einsum("qhd,khd->hqk", rotate(q), k) * size**-0.5, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = np.einsum("hqk,khd->qhd", shares / shares.sum(-1, keepdims=True), v)
        x = x + linear(mixed.reshape(count, -1), f"out{i}")
        gate, up = np.split(linear(norm(x, f"mlp_norm{i}"), f"gate_up{i}"), 2, -1)
        x = x + linear(gate * np.exp(-np.logaddexp(0, -gate)) * up, f"down{i}")
    return linear(norm(x, "norm"), "head")
