#!/usr/bin/env python3
"""Compares a call from Python with the same call from C++, on host arrays and the default device.

The two take turns, and the ratio is the median over the rounds. The function needs fixed sizes.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import tir2cl

ROUND_SECONDS = 0.02


def compare(timed_calls: str, tir: Path, rounds: int, folder: Path) -> None:
    module = tir2cl.compile(tir)
    module.save(folder / "f.cl")
    function = module.function
    random = np.random.default_rng(0)
    arrays = [random.uniform(-1, 1, param["shape"]).astype(param["dtype"]) for param in function.params]
    files = [folder / f"{i}.npy" for i in range(len(arrays))]
    for file, array in zip(files, arrays, strict=True):
        np.save(file, array)

    def from_python(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            function(*arrays)
        return (time.perf_counter() - start) / calls

    command = [timed_calls, str(folder / "f.cl"), *map(str, files)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:

        def from_cpp(calls: int) -> float:
            assert other.stdout
            print(calls, file=other.stdin, flush=True)
            return float(other.stdout.readline()) / calls

        # The first calls build the kernels.
        from_python(1)
        from_cpp(1)
        calls = max(1, int(ROUND_SECONDS / from_python(1)))
        times = [(from_python(calls), from_cpp(calls)) for _ in range(rounds)]
    python, cpp = (statistics.median(column) * 1e6 for column in zip(*times, strict=True))
    ratio = statistics.median(a / b for a, b in times)
    print(f"{tir}: Python {python:.1f} us, C++ {cpp:.1f} us, {ratio:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timed_calls", help="the program that the CMake target of this name builds")
    parser.add_argument("files", nargs="+", type=Path, metavar="TIR")
    parser.add_argument("--rounds", type=int, default=31)
    options = parser.parse_args()
    for tir in options.files:
        with tempfile.TemporaryDirectory() as folder:
            compare(options.timed_calls, tir, options.rounds, Path(folder))


if __name__ == "__main__":
    main()
