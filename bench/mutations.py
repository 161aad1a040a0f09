#!/usr/bin/env python3
"""Makes seeded one-token edits to TIR files, and counts how `tir2cl diff` judges them.

Whether an edit changes the outputs is settled apart from `diff`: both versions go through `tir2cl run` on inputs that
NumPy draws here, and the bytes are compared. That uses the interpreter, or the device where the sanitiser objects.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

# The ranges of floats and of integers in each set of inputs.
RANGES = [((-1, 1), (0, 7)), ((0.1, 1), (1, 100)), ((-1, 1), (-100, 100))]
OPERATORS = {"+": "-", "-": "+", "*": "+", "//": "%", "%": "//", "<": "<=", "<=": "<", "==": "!=", "and": "or"}
TOKENS = {
    "extent": r'(?:(?<=range\()|(?<=unroll\()|(?<=grid\()|(?<=Idx\.[xyz]", ))\d+',
    "constant": r"(?<=T\.float\d\d\()-?[\d.]+(?:e[-+]\d+)?",
    "index": r"(?:(?<=[-+*/%<] )|(?<=\[))\d+\b|\b(?:block|thread)Idx_[xyz]\b(?! =|:$)",
    "operator": r"(?<= )(?:[-+*%<]|//|<=|==|and)(?= )|(?<=T\.)(?:max|min)\b",
}
DECLARATION = re.compile(r"^\s*(?:#|@|def |class )|func_attr|Buffer\(|match_buffer|allocate\(|nd_mem_alloc")


def replacement(token: str, kind: str, rng: random.Random) -> str:
    if kind == "operator":
        return OPERATORS.get(token) or {"max": "min", "min": "max"}[token]
    if kind == "constant":
        return repr(float(token) * rng.choice([0.5, 0.9]) or rng.choice([1.0, 0.1]))
    if token.isdigit():
        return str(abs(int(token) + rng.choice([-1, 1])))
    return token.replace("block", "thread") if token.startswith("block") else token.replace("thread", "block")


def mutate(text: str, kind: str, rng: random.Random) -> tuple[str, str] | None:
    """The edited text and what the edit is, or None if the text has no token of this kind."""
    lines = text.splitlines()
    places = [
        (number, match)
        for number, line in enumerate(lines)
        if not DECLARATION.search(line)
        for match in re.finditer(TOKENS[kind], line)
    ]
    if not places:
        return None
    number, match = rng.choice(places)
    new = replacement(match.group(), kind, rng)
    lines[number] = lines[number][: match.start()] + new + lines[number][match.end() :]
    return "\n".join(lines) + "\n", f"{number + 1}:{match.start() + 1}: `{match.group()}` to `{new}`"


class Bench:
    def __init__(self, tir2cl: str, device: str, work: Path) -> None:
        self.tir2cl, self.device, self.work = tir2cl, device, work

    def call(self, *words: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.tir2cl, *map(str, words)], capture_output=True, text=True, check=False)

    def params(self, path: Path) -> list[dict[str, Any]] | None:
        """None if the file does not compile."""
        if self.call(path, "-o", self.work / "out.cl").returncode != 0:
            return None
        return list(json.loads((self.work / "out.plan.json").read_text())["functions"][0]["params"])

    def outputs(self, path: Path, count: int, device: str) -> list[bytes] | None:
        words = [f"--{way}={i}={self.work}/{way}{i}.npy" for i in range(count) for way in ("in", "out")]
        if self.call("run", path, "--device", device, "--timeout", 20, *words).returncode != 0:
            return None
        arrays = [np.load(self.work / f"out{i}.npy") for i in range(count)]
        return [np.where(np.isnan(array), np.full_like(array, 99), array).tobytes() for array in arrays]

    def changes_outputs(self, old: Path, new: Path, params: list[dict[str, Any]]) -> bool:
        for seed, (floats, integers) in enumerate(RANGES):
            rng = np.random.default_rng(seed)
            for i, param in enumerate(params):
                shape, is_float = param["shape"], param["dtype"].startswith("float")
                values = rng.uniform(*floats, shape) if is_float else rng.integers(*integers, shape, endpoint=True)
                np.save(self.work / f"in{i}.npy", values.astype(param["dtype"]))
            before = self.outputs(old, len(params), "reference")
            if before is None:
                continue
            after = self.outputs(new, len(params), "reference")
            if after is None:
                before, after = (self.outputs(path, len(params), self.device) for path in (old, new))
            if before != after:
                return True
        return False

    def verdict(self, old: Path, new: Path) -> str:
        done = self.call("diff", old, new, "--json", "--time", 0, "--device", self.device)
        return json.loads(done.stdout)["functions"][0]["verdict"] if done.stdout else "failed: " + done.stderr[-200:]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tir2cl", help="path of the program")
    parser.add_argument("files", nargs="+", type=Path, help="TIR files, each one function of fixed sizes")
    parser.add_argument("--count", type=int, default=200, help="edits that compile")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="")
    options = parser.parse_args()

    rng = random.Random(options.seed)
    counts: Counter[tuple[bool, str]] = Counter()
    refused = 0
    with tempfile.TemporaryDirectory() as work:
        bench, new = Bench(options.tir2cl, options.device, Path(work)), Path(work) / "new.tir"
        while counts.total() < options.count:
            old = rng.choice(sorted(options.files))
            edit = mutate(old.read_text(), rng.choice(list(TOKENS)), rng)
            if edit is None:
                continue
            new.write_text(edit[0])
            params = bench.params(new)
            if params is None:
                refused += 1
                continue
            changes, verdict = bench.changes_outputs(old, new, params), bench.verdict(old, new)
            counts[changes, verdict] += 1
            if verdict not in (("different", "undefined") if changes else ("identical",)):
                print(f"{old}:{edit[1]} changes {'the' if changes else 'no'} outputs: {verdict}", flush=True)

    print(f"{counts.total()} edits compiled; the compiler refused {refused} more")
    for (changes, verdict), count in sorted(counts.items()):
        print(f"{count:5} that change {'the' if changes else 'no'} outputs: {verdict}")
    # An undefined result, as after a race, may come out the same by luck.
    right = {
        (False, "identical"),
        (True, "different"),
        (True, "within rounding"),
        (False, "undefined"),
        (True, "undefined"),
    }
    return int(not set(counts) <= right)


if __name__ == "__main__":
    sys.exit(main())
