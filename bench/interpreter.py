#!/usr/bin/env python3
"""Times `tir2cl run` in the interpreter against the same on a device, as whole processes.

The two alternate, and each time is the median of several runs after one that fills the driver's caches.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import time
from pathlib import Path


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tir2cl", help="path of the program")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--device", default="")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()

    ratios = []
    print(f"{'interpreter':>12}{'device':>10}{'ratio':>7}")
    for path in options.files:
        commands = [[options.tir2cl, "run", str(path), "--device", device] for device in ("reference", options.device)]
        rounds = [[seconds(command) for command in commands] for _ in range(options.runs + 1)]
        interpreter, device = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
        ratios.append(interpreter / device)
        print(f"{interpreter:10.3f} s{device:8.3f} s{ratios[-1]:7.2f}  {path}", flush=True)
    print(f"geomean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
