"""Prints small attention kernels with TVM 0.27, as the `.tir` files beside this script.

    python tests/attention/make_dumps.py

The files are kept in git, so that the tests need no TVM.
"""

from pathlib import Path
from typing import Any

import tvm
from tvm.relax.frontend.nn.llm import _decode_kernels as decode
from tvm.relax.frontend.nn.llm import _prefill_kernels as prefill
from tvm.relax.frontend.nn.llm.tree_attn import tree_attn

PHONE = tvm.target.Target("qcom/adreno-opencl", host={"kind": "llvm", "mtriple": "aarch64-linux-android"})
INTERLEAVED = {"rope_type": "gptj"}


def before(name: str, function: Any) -> Any:
    """The function as that pass of a build sees it."""
    seen = []

    @tvm.instrument.pass_instrument
    class Watcher:
        def run_before_pass(self, module: Any, info: Any) -> None:
            if info.name.endswith(name):
                seen.append(module.clone())

    with tvm.transform.PassContext(instruments=[Watcher()]):
        tvm.tirx.build(function, PHONE)
    return seen[0]


def main() -> None:
    dumps = {
        "decode.scheduled": decode._attention_decode(2, 6, 64, "float16", False, {}, PHONE),
        "ragged.scheduled": prefill._attention_prefill_ragged(1, 3, 64, 64, "float16", {}, PHONE),
        "decode_window.split": before(
            "MakePackedAPI", decode._attention_decode(1, 7, 80, "float32", True, INTERLEAVED, PHONE)
        ),
        "paged_window.lowered": before(
            "SplitHostDevice", prefill._attention_prefill(2, 4, 96, "float16", True, {}, PHONE, sliding_window_size=24)
        ),
        "tree.lowered": before("SplitHostDevice", tree_attn(2, 2, 64, "float16", {}, PHONE)),
    }
    for name, dump in dumps.items():
        (Path(__file__).parent / f"{name}.tir").write_text(dump.script() + "\n")


if __name__ == "__main__":
    main()
