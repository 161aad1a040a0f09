#!/usr/bin/env python3
"""Counts how `tir2cl diff` judges seeded edits to TIR files: edits that are built to hide, and harmless rewrites.

Whether an edit matters is settled apart from `diff`. Both versions go through `tir2cl run --device reference` on inputs
that NumPy draws here, knowing the value and the sizes that set the edit off, and NumPy compares the outputs.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edits import HARMLESS, HIDING, Edit, Editor

Arrays = list[NDArray[Any]]


@dataclass(frozen=True)
class Subject:
    path: Path
    params: list[dict[str, Any]]
    sizes: dict[str, int]

    @property
    def precision(self) -> str:
        return "float16" if any(param["dtype"] == "float16" for param in self.params) else "float32"


def ranges_for(edit: Edit) -> Iterator[tuple[float, float]]:
    """From the edit's own value down to its fourth root, which sums of products reach it from."""
    yield from [(-1, 1), (0.1, 1), (0, 0)]
    if edit.value is None:
        return
    yield edit.value, edit.value
    for power in (1, 0.75, 0.5, 0.25):
        scale = 2 * abs(edit.value) ** power
        yield from [(-scale, scale), (0, scale), (-scale, 0)]


def differs(old: NDArray[Any], new: NDArray[Any], rtol: float) -> bool:
    """Elements where the old side overflows do not count."""
    if old.dtype.kind != "f":
        return bool((old != new).any())
    finite = np.isfinite(old)
    before, after = old[finite].astype(np.float64), new[finite].astype(np.float64)
    floor = np.abs(before).mean() if before.size else 0
    return bool((~(np.abs(after - before) <= rtol * (np.abs(before) + floor) + 1e-4 * rtol)).any())


class Bench:
    def __init__(self, tir2cl: str, work: Path) -> None:
        self.tir2cl, self.work, self.edited = tir2cl, work, work / "new.tir"

    def call(self, *words: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.tir2cl, *map(str, words)], capture_output=True, text=True, check=False)

    def subject(self, path: Path, most_seconds: float) -> Subject | None:
        """None unless the file has one function, which is sound, quick, and has floats."""
        checked = self.call("check", path, "--device", "reference", "--json")
        results = json.loads(checked.stdout)["functions"] if checked.returncode == 0 else []
        if (
            len(results) != 1
            or results[0]["seconds"] > most_seconds
            or self.call(path, "-o", self.work / "f.cl").returncode
        ):
            return None
        params = json.loads((self.work / "f.plan.json").read_text())["functions"][0]["params"]
        has_floats = any(param["dtype"].startswith("float") for param in params)
        return Subject(path, params, results[0]["chosen_sizes"]) if has_floats else None

    def run(self, path: Path, subject: Subject, sizes: dict[str, int], inputs: list[int]) -> Arrays | None:
        """Gives every parameter. Those in `inputs` come from their files, and `run` makes up the others."""
        words = [f"--size={name}={value}" for name, value in (subject.sizes | sizes).items()]
        words += [f"--in={i}={self.work}/in{i}.npy" for i in inputs]
        words += [f"--out={i}={self.work}/out{i}.npy" for i in range(len(subject.params))]
        if self.call("run", path, "--device", "reference", *words).returncode != 0:
            return None
        return [np.load(self.work / f"out{i}.npy") for i in range(len(subject.params))]

    def matters(self, subject: Subject, edit: Edit) -> bool:
        usual = self.run(subject.path, subject, edit.sizes, [])
        if usual is None:
            return False
        inputs = [
            i
            for i, param in enumerate(subject.params)
            if param.get("access", "read") == "read" and usual[i].dtype.kind == "f"
        ]
        rng = np.random.default_rng(0)
        for low, high in ranges_for(edit):
            for i in inputs:
                limit = float(np.finfo(usual[i].dtype).max)
                values = np.clip(rng.uniform(low, high, usual[i].shape), -limit, limit)
                np.save(self.work / f"in{i}.npy", np.asarray(values, usual[i].dtype))
            if (old := self.run(subject.path, subject, edit.sizes, inputs)) is None:
                continue
            new = self.run(self.edited, subject, edit.sizes, inputs)
            rtol = 0.01 if subject.precision == "float16" else 1e-3
            if new is None or any(differs(before, after, rtol) for before, after in zip(old, new, strict=True)):
                return True
        return False

    def write(self, editor: Editor, edit: Edit) -> bool:
        """Whether the edited text compiles."""
        self.edited.write_text(editor.apply(edit))
        return self.call(self.edited).returncode == 0

    def diff(self, subject: Subject, device: str) -> tuple[bool, str]:
        """Whether `diff` reports the edit, and what its exact test says."""
        done = self.call("diff", subject.path, self.edited, "--json", "--time", 0, "--device", device)
        if not done.stdout:
            sys.exit(f"{subject.path}: {done.stderr}")
        return done.returncode != 0, json.loads(done.stdout)["functions"][0]["proof"]["status"]


def draw_edits(
    bench: Bench, subjects: list[Subject], kinds: dict[str, Any], rng: random.Random
) -> Iterator[tuple[str, Subject, Edit]]:
    """Endless different edits that compile, each written to the bench. Both precisions get equal chances."""
    seen = set()
    while True:
        kind, precision = rng.choice(list(kinds)), rng.choice(["float16", "float32"])
        fitting = [each for each in subjects if each.precision == precision and (each.sizes or kind != "large sizes")]
        if not fitting:
            continue
        subject = rng.choice(fitting)
        editor = Editor(subject.path.read_text(), list(subject.sizes), rng)
        edits = list(kinds[kind](editor))
        edit = rng.choice(edits) if edits else None
        if edit and (text := editor.apply(edit)) not in seen and bench.write(editor, edit):
            seen.add(text)
            yield kind, subject, edit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tir2cl", help="path of the program")
    parser.add_argument("files", nargs="+", type=Path, help="TIR files of one function each")
    parser.add_argument("--count", type=int, default=500, help="hiding edits that matter")
    parser.add_argument("--harmless", type=int, default=100, help="harmless rewrites")
    parser.add_argument("--most-seconds", type=float, default=0.3, help="skip files that take the interpreter longer")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="")
    parser.add_argument("--keep", type=Path, help="a folder for the edits that are misjudged")
    options = parser.parse_args()

    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    rng = random.Random(options.seed)
    counts: Counter[tuple[str, str, str]] = Counter()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(options.tir2cl, Path(work))
        subjects = [each for path in sorted(options.files) if (each := bench.subject(path, options.most_seconds))]
        print(f"{len(subjects)} of {len(options.files)} files are edited", flush=True)
        for kinds, wanted in ((HIDING, options.count), (HARMLESS, options.harmless)):
            edits = draw_edits(bench, subjects, kinds, rng)
            while wanted > 0:
                kind, subject, edit = next(edits)
                if kinds is HIDING and not bench.matters(subject, edit):
                    counts["not seen to matter", "", ""] += 1
                    continue
                wanted -= 1
                is_reported, proof = bench.diff(subject, options.device)
                is_right = is_reported == (kinds is HIDING)
                counts[kind, subject.precision, "WRONG" if not is_right else "reported" if is_reported else proof] += 1
                if not is_right:
                    print(f"{subject.path}:{edit.node.lineno}: {kind}, {proof}: {edit.replacement[:200]}", flush=True)
                if not is_right and options.keep:
                    (options.keep / f"{counts.total()}.tir").write_text(f"{bench.edited.read_text()}# {subject.path}\n")

    for (kind, precision, outcome), count in sorted(counts.items()):
        print(f"{count:5} {kind:20} {precision:8} {outcome}")
    return int(any(outcome == "WRONG" for _, _, outcome in counts))


if __name__ == "__main__":
    sys.exit(main())
