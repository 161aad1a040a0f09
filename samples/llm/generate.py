#!/usr/bin/env python3
"""Runs a library from build.py in TVM's virtual machine, picks each token greedily, and checks them against NumPy."""

import argparse
from collections.abc import Iterator

import numpy as np
import tvm
from checkpoint import TINY, Array, file_of, read_config, read_weights
from reference import logits_of

from tir2cl.tvm import stand_in

NEAR_TIE = 0.1
"""How far under NumPy's best score a token may be, since the model rounds to float16 and NumPy does not."""
CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"


def generate(library: str, weights: dict[str, list[Array]], chunks: list[list[int]], count: int) -> Iterator[Array]:
    """Fills the cache with the chunks of a prompt, and gives the scores from which each new token is picked."""
    device = tvm.opencl()
    machine = tvm.relax.VirtualMachine(tvm.runtime.load_module(library), device)
    arrays = tvm.runtime.convert([tvm.runtime.tensor(array, device) for each in weights.values() for array in each])
    shape = tvm.runtime.ShapeTuple
    names = "add_sequence", "begin_forward", "end_forward"
    add_sequence, begin_forward, end_forward = (tvm.get_global_func(f"vm.builtin.kv_state_{name}") for name in names)
    cache = machine["create_cache"](shape([sum(map(len, chunks)) + count]))
    add_sequence(cache, 0)

    def step(function: str, tokens: list[int]) -> Array:
        begin_forward(cache, shape([0]), shape([len(tokens)]))
        scores = machine[function](tvm.runtime.tensor(np.array(tokens, np.int32), device), cache, arrays)
        end_forward(cache)
        return np.ravel(scores.numpy())

    scores = [step("prefill", chunk) for chunk in chunks][-1]
    yield scores
    for _ in range(count - 1):
        yield (scores := step("decode", [int(scores.argmax())]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="as for build.py")
    parser.add_argument("library")
    parser.add_argument("--prompt", default="What is a compiler?")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("--chunk", type=int, default=12, help="the most tokens in one prefill")
    parser.add_argument("--device", help="part of the name of an OpenCL device")
    args = parser.parse_args()
    if min(args.tokens, args.chunk) < 1 or not args.prompt:
        parser.error("the prompt, --tokens and --chunk each need at least one token")

    config = read_config(args.model)
    weights = read_weights(args.model, config)
    if args.model == TINY:
        prompt, spell = list(args.prompt.encode()), str
    else:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(file_of(args.model, "tokenizer.json"))).compile()
        prompt, spell = tokenizer.encode(CHAT.format(args.prompt)).ids, tokenizer.decode

    stand_in.install(args.device)
    chunks = [prompt[start : start + args.chunk] for start in range(0, len(prompt), args.chunk)]
    scores = np.array(list(generate(args.library, weights, chunks, args.tokens)))
    tokens = scores.argmax(1).tolist()
    print(spell(tokens))

    # The mask is causal, so one pass over the whole text gives what NumPy would pick after each of its prefixes.
    expected = logits_of(config, weights, prompt + tokens[:-1])[-len(tokens) :]
    shortfalls = expected.max(1) - expected[np.arange(len(tokens)), tokens]
    same, ties = np.sum(shortfalls == 0), np.sum((shortfalls > 0) & (shortfalls <= NEAR_TIE))
    print(f"{same} of {len(tokens)} tokens are NumPy's, and {ties} are near-ties")
    print(f"the scores differ from NumPy's by at most {np.abs(scores - expected).max():.3g}")
    if same + ties < len(tokens) or not np.isfinite(scores).all():
        raise SystemExit(1)


if __name__ == "__main__":
    main()
