#!/usr/bin/env python3
"""Times each command as a whole process, on each file given. Prints a Markdown table of seconds.

usage: commands.py build/bin/tir2cl FILE.tir...

A command that uses the device runs twice: first with empty caches, and then again. It takes only the first function of
a dump. The last row is for the Python package, which must be on the PYTHONPATH.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from pathlib import Path

import tir2cl

ON_TEXT = ["compile -o out.cl", "compile -O2 -o out.cl", "fmt", "host -o out.c"]
ON_DEVICE = ["run", "check", "diff SAME", "bench", "disasm", "precompile -o out.bin", "tune --trials 3 -o out.cl"]


def seconds(program: Path, command: str, path: Path, function: str) -> str:
    name, *rest = (str(path) if word == "SAME" else word for word in command.split())
    choice = ["--function", function] if command in ON_DEVICE else []
    times = []
    with tempfile.TemporaryDirectory() as folder:
        caches = os.environ | {"TIR2CL_CACHE_DIR": f"{folder}/ours", "POCL_CACHE_DIR": f"{folder}/pocl"}
        for _ in range(2 if command in ON_DEVICE else 5):
            start = time.perf_counter()
            subprocess.run(
                [program, name, path, *rest, *choice], cwd=folder, env=caches, capture_output=True, check=True
            )
            times.append(time.perf_counter() - start)
    return f"{times[0]:.2f}, then {times[1]:.2f}" if command in ON_DEVICE else f"{min(times):.3f}"


def from_python(path: Path) -> str:
    return f"{min(timeit.repeat(lambda: tir2cl.compile(path), number=1, repeat=5)):.3f}"


def main(program: Path, paths: list[Path]) -> None:
    warnings.simplefilter("ignore", tir2cl.TirWarning)
    print("| Command |", " | ".join(f"{path.name} ({path.stat().st_size // 1000} KB)" for path in paths), "|")
    print("|---" * (len(paths) + 1) + "|")
    first = {path: next(iter(tir2cl.compile(path))) for path in paths}
    for command in ON_TEXT + ON_DEVICE:
        cells = [seconds(program, command, path, first[path]) for path in paths]
        print(f"| `{command.partition(' -o ')[0].removesuffix(' SAME')}` |", " | ".join(cells), "|", flush=True)
    print("| `tir2cl.compile` in Python |", " | ".join(map(from_python, paths)), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]])
