#!/usr/bin/env python3
"""Builds a 4-bit decoder for an Adreno with TVM alone, in the way that `mlc_llm compile` does.

It has TVM's paged KV cache and attention kernels, and dlight's schedules. docs/mlc.md takes it through tir2cl.
"""

import argparse
from typing import Any

import tvm
from checkpoint import GROUP, SHIFTS, TINY, ZERO, Config, read_config
from tvm import relax, te, tirx
from tvm.relax.frontend import nn
from tvm.relax.frontend.nn.llm import kv_cache
from tvm.s_tir import dlight

Node = Any
PAGE_SIZE = 16


def decoded(words: Node, scales: Node, row: Node, column: Node) -> Node:
    shift = (column % len(SHIFTS) * 4).astype("uint32")
    code = (words[row, column // len(SHIFTS)] >> shift) & tirx.const(15, "uint32")
    return (code.astype("float16") - tirx.const(ZERO, "float16")) * scales[row, column // GROUP]


def dequantize_matmul(x: Node, words: Node, scales: Node) -> Node:
    outputs, inputs = words.shape[0], x.shape[-1]
    matrix = te.compute((outputs, inputs), lambda n, k: decoded(words, scales, n, k), "dequantize")
    k = te.reduce_axis((0, inputs), "k")
    return te.compute((*x.shape[:-1], outputs), lambda b, t, n: te.sum(x[b, t, k] * matrix[n, k], k), "matmul")


def dequantize_take(tokens: Node, words: Node, scales: Node) -> Node:
    shape = 1, tokens.shape[0], scales.shape[1] * GROUP
    return te.compute(shape, lambda b, t, k: decoded(words, scales, tokens[t], k), "take")


def last_token(x: Node) -> Node:
    return te.compute((1, 1, x.shape[2]), lambda b, t, k: x[b, x.shape[1] - 1, k], "last")


class Decoder(nn.Module):  # type: ignore[misc]
    def __init__(self, config: Config, target: Node) -> None:
        self.config, self.target = config, target
        for name, shape in config.shapes().items():
            if len(shape) == 1:
                setattr(self, name, nn.Parameter(shape, "float16"))
            else:
                setattr(self, f"{name}_words", nn.Parameter((shape[0], shape[1] // len(SHIFTS)), "uint32"))
                setattr(self, f"{name}_scales", nn.Parameter((shape[0], shape[1] // GROUP), "float16"))

    def _apply(self, compute: Any, x: Node, name: str) -> Node:
        weights = getattr(self, f"{name}_words"), getattr(self, f"{name}_scales")
        return nn.tensor_expr_op(compute, compute.__name__, [x, *weights])

    def _norm(self, x: Node, name: str) -> Node:
        return nn.rms_norm(x, getattr(self, name), axes=-1, epsilon=self.config.rms_norm_eps)

    def _layers(self, x: Node, cache: Node) -> Node:
        config, count = self.config, x.shape[1]
        heads, size = config.num_attention_heads, config.head_size
        for i in range(config.num_hidden_layers):
            qkv = self._apply(dequantize_matmul, self._norm(x, f"attention_norm{i}"), f"qkv{i}")
            qkv = qkv.reshape(1, count, heads + 2 * config.num_key_value_heads, size)
            mixed = cache.attention_with_fused_qkv(i, qkv, heads, size**-0.5)
            x = x + self._apply(dequantize_matmul, mixed.reshape(1, count, heads * size), f"out{i}")
            gate, up = nn.split(self._apply(dequantize_matmul, self._norm(x, f"mlp_norm{i}"), f"gate_up{i}"), 2, -1)
            x = x + self._apply(dequantize_matmul, nn.silu(gate) * up, f"down{i}")
        return x

    def _logits(self, x: Node) -> Node:
        return self._apply(dequantize_matmul, self._norm(x, "norm"), "head").astype("float32")

    def prefill(self, tokens: Node, cache: Node) -> Node:
        x = self._layers(self._apply(dequantize_take, tokens, "embedding"), cache)
        return self._logits(nn.tensor_expr_op(last_token, "last_token", [x]))

    def decode(self, tokens: Node, cache: Node) -> Node:
        return self._logits(self._layers(self._apply(dequantize_take, tokens, "embedding"), cache))

    def create_cache(self, capacity: Node) -> Node:
        config = self.config
        return kv_cache.TIRPagedKVCache(
            attn_kind="mha",
            max_batch_size=1,
            max_total_seq_len=capacity,
            prefill_chunk_size=capacity,
            page_size=PAGE_SIZE,
            support_sliding_window=0,
            layer_partition=relax.ShapeExpr([0, config.num_hidden_layers]),
            num_hidden_layers=config.num_hidden_layers,
            num_attention_heads=config.num_attention_heads,
            num_key_value_heads=config.num_key_value_heads,
            qk_head_dim=config.head_size,
            v_head_dim=config.head_size,
            mla_original_qk_head_dim=0,
            mla_original_v_head_dim=0,
            rope_mode=kv_cache.RopeMode.NORMAL,
            rope_scale=1,
            rope_theta=config.rope_theta,
            rope_scaling={},
            rope_ext_factors=relax.prim_value(0),
            rotary_dim=config.head_size,
            enable_disaggregation=False,
            dtype="float16",
            target=self.target,
        )

    def export(self) -> Node:
        cache = nn.spec.Object(object_type=kv_cache.PagedKVCache)
        packed = {"param_mode": "packed", "effect_mode": "none"}
        functions = {
            "prefill": {"tokens": nn.spec.Tensor(["seq_len"], "int32"), "cache": cache, "$": packed},
            "decode": {"tokens": nn.spec.Tensor([1], "int32"), "cache": cache, "$": packed},
            "create_cache": {"capacity": int, "$": {"param_mode": "none", "effect_mode": "none"}},
        }
        return self.export_tvm(spec=nn.spec.ModuleSpec.from_raw(functions, self))[0]


def pipeline(target: Node) -> Node:
    generic, rules = relax.backend.gpu_generic, dlight.gpu
    schedule = dlight.ApplyDefaultSchedule(
        rules.Matmul(), rules.GEMV(), rules.Reduction(), rules.GeneralReduction(), rules.Fallback()
    )
    return tvm.transform.Sequential(
        [
            tirx.transform.BindTarget(target),
            relax.transform.LegalizeOps(),
            relax.transform.AnnotateTIROpPattern(),
            relax.transform.FuseOps(),
            relax.transform.FuseTIR(),
            relax.transform.DeadCodeElimination(),
            schedule,
            tirx.transform.ForceNarrowIndexToInt32(),
            *generic.dataflow_lower_passes(target),
            *generic.finalize_passes(target),
        ]
    )


def build(config: Config, host: Any = "llvm") -> Node:
    target = tvm.target.Target({"kind": "opencl", "device": "adreno"}, host=host)
    with target, tvm.transform.PassContext(config={"tirx.disable_cse_tir": True}):
        return relax.build(Decoder(config, target).export(), target, relax_pipeline=pipeline(target))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help=f"a name on Hugging Face, a folder, or `{TINY}` for seeded weights")
    parser.add_argument("-o", "--output", required=True, help="the library to write, for this machine")
    args = parser.parse_args()
    build(read_config(args.model)).export_library(args.output)


if __name__ == "__main__":
    main()
