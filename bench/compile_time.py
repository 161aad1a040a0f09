#!/usr/bin/env python3
"""Times `tir2cl FILE -o OUT.cl` against a rival, as whole processes that take turns.

The rival is Python's `ast.parse` of the same file, or with --tvm importing TVM, parsing and building for OpenCL. Files
that the rival fails on are counted and left out.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from interpreter import seconds

PARSE = "import ast, sys; ast.parse(open(sys.argv[1]).read())"
BUILD = """
import sys, tvm
tir = getattr(tvm, "tirx", None) or tvm.tir
build = getattr(tir, "build", None) or tvm.build
build(tvm.script.from_source(open(sys.argv[1]).read()), target=tvm.target.Target("opencl", host="llvm"))
"""


def compare(ours: list[str], theirs: list[str], runs: int) -> tuple[float, float] | None:
    """Both medians, or nothing if the rival fails."""
    times = []
    for _ in range(runs):
        try:
            rival = seconds(theirs)
        except subprocess.CalledProcessError:
            return None
        times.append((seconds(ours), rival))
    return statistics.median(pair[0] for pair in times), statistics.median(pair[1] for pair in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tir2cl", help="path of the program")
    parser.add_argument("files", nargs="+", metavar="TIR")
    parser.add_argument("--tvm", metavar="PYTHON", help="a Python that has TVM")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    rival = [options.tvm, "-c", BUILD] if options.tvm else [sys.executable, "-c", PARSE]
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for file in options.files:
            ours = [options.tir2cl, file, "-o", str(Path(folder, "out.cl"))]
            if times := compare(ours, [*rival, file], options.runs):
                ratios.append(times[1] / times[0])
                print(f"{file}: tir2cl {times[0] * 1e3:.1f} ms, rival {times[1] * 1e3:.1f} ms, {ratios[-1]:.2f}x")
    if not ratios:
        sys.exit("the rival failed on every file")
    print(
        f"tir2cl is {statistics.median(ratios):.2f}x as fast in the median, and at least {min(ratios):.2f}x, "
        f"on {len(ratios)} of {len(options.files)} files"
    )


if __name__ == "__main__":
    main()
