#!/usr/bin/env python3
"""Shows how time and memory grow with ten times the input, as the least CPU time of several runs.

text    compiles long functions and long dumps
models  compiles Relax models, at the default level and at -O3
load    runs a compiled model once, with its weights from a file and its kernels from the cache
absurd  compiles absurd inputs under a cap of 2 GB
"""

import argparse
import os
import re
import resource
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import stacks

HEAD = """@T.prim_func
def {name}(A: T.Buffer((1000000,), "float32"), B: T.Buffer((1000000,), "float32")):
"""
THREADS = '    tx = T.launch_thread("threadIdx.x", 64)\n'
START = HEAD.format(name="main") + THREADS


def unrolled(count: int, name: str = "main") -> str:
    lines = (f"    r[{i % 8}] = r[{i % 8}] + A[tx * 4 + {i // 8}] * A[tx // 4 * 100 + {i}]\n" for i in range(count))
    start = '    r = T.decl_buffer((8,), scope="local")\n'
    return HEAD.format(name=name) + THREADS + start + "".join(lines) + "    B[tx * 8:tx * 8 + 8] = r[0:8]\n"


def textured(count: int) -> str:
    texture = 'T.Buffer((4000, 4000, 4), "float16", scope="global.texture")'
    head = f'@T.prim_func\ndef main(A: {texture}, B: T.Buffer((256,), "float16")):\n'
    reads = ((i % 5, f"T.texture2d_load(A.data, tx - {i % 5}, {i // 20}, {i % 4})") for i in range(count))
    lines = (f"    B[tx * 4:tx * 4 + 4] += T.if_then_else(tx >= {pad}, {read}, 0)\n" for pad, read in reads)
    return head + THREADS + "".join(lines)


def named(count: int) -> str:
    lines = (f"    v{i + 1} = v{i} + A[tx + {i}]\n" for i in range(count))
    return START + "    v0 = A[tx]\n" + "".join(lines) + f"    B[tx] = v{count}\n"


def staged(count: int) -> str:
    lines = (f"    s[tx] = A[tx + {i}]\n    B[tx] = B[tx] + s[63 - tx]\n" for i in range(count))
    return START + '    s = T.decl_buffer((64,), scope="shared")\n' + "".join(lines)


def guarded(count: int) -> str:
    return START + "".join(f"    if tx + {i % 50} < 60:\n        B[tx + {i}] = A[tx * 3 + {i}]\n" for i in range(count))


def kernels(count: int) -> str:
    launch = '    with T.launch_thread("threadIdx.x", 64) as tx:\n'
    steps = (
        f"    t{i + 1} = T.decl_buffer((64,))\n{launch}        t{i + 1}[tx] = t{i}[63 - tx]\n" for i in range(count)
    )
    first = "    t0 = T.Buffer((64,), data=A.data)\n"
    return HEAD.format(name="main") + first + "".join(steps) + f"{launch}        B[tx] = t{count}[tx]\n"


SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "more functions": (lambda count: "".join(unrolled(300, f"f{i}") for i in range(count)), 30),
    "one unrolled function": (unrolled, 8000),
    "padded float16 texels": (textured, 4000),
    "a chain of names": (named, 6000),
    "one long sum": (lambda count: START + "    B[tx] = " + " + ".join(f"A[tx + {i}]" for i in range(count)), 1500),
    "shared memory in stages": (staged, 2000),
    "guarded stores": (guarded, 3000),
    "a chain of kernels": (kernels, 600),
}

# The kind of layer, whether the layers differ, and how many the smaller model has.
MODELS = {
    "identical dense layers": (stacks.dense, False, 200),
    "identical convolutions": (stacks.convolution, False, 30),
    "distinct convolutions": (stacks.convolution, True, 5),
    "identical attention layers": (stacks.attention, False, 30),
    "distinct attention layers": (stacks.attention, True, 3),
}

ABSURD = {
    "100,000 nested brackets": START + "    B[tx] = " + "(" * 100_000 + "A[tx]" + ")" * 100_000,
    "a billion-step unrolled loop": START + "    for i in T.unroll(1000000000):\n        B[tx] += A[i % 64]\n",
    "a billion steps in three loops": START
    + "".join(f"{'    ' * (n + 1)}for i{n} in T.unroll(1000):\n" for n in range(3))
    + "                B[tx] += A[i0 + i1 + i2]\n",
    "a billion virtual threads": START + '    vt = T.launch_thread("vthread", 1000000000)\n    B[vt] = A[tx]\n',
    "a billion launches": HEAD.format(name="main")
    + f"    for i in range(1000000000):\n    {THREADS}        B[tx] += 1\n",
}


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Run:
    wall: float
    cpu: float
    megabytes: float
    outcome: str
    """The first error, or else the exit status."""


def measure(command: list[str], is_capped: bool = False) -> Run:
    """GNU time measures the peak, since a fork inherits ours."""
    before = cpu_seconds()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%e %M", *command],
        capture_output=True,
        text=True,
        preexec_fn=cap_memory if is_capped else None,
        check=False,
    )
    wall, peak = map(float, done.stderr.splitlines()[-1].split())
    errors = [line.partition("error: ")[2] for line in done.stderr.splitlines() if "error: " in line]
    return Run(wall, cpu_seconds() - before, peak / 1024, errors[0] if errors else f"exit status {done.returncode}")


# Writes the input of the given scale into the current folder, and gives the arguments that work on it.
Case = Callable[[int], list[str]]


def compiling(text: str, scale: int, *flags: str) -> list[str]:
    Path(f"{scale}.tir").write_text(text)
    return [f"{scale}.tir", "-o", f"{scale}.cl", *flags]


def text_case(name: str, scale: int) -> list[str]:
    make, count = SHAPES[name]
    return compiling(make(count * scale), scale)


def model_case(name: str, level: str, scale: int) -> list[str]:
    layer, is_distinct, depth = MODELS[name]
    return compiling(stacks.stack(layer, depth * scale, is_distinct)[0], scale, level)


def load_case(program: str, name: str, scale: int) -> list[str]:
    layer, is_distinct, depth = MODELS[name]
    text, shapes = stacks.stack(layer, depth * scale, is_distinct)
    subprocess.run([program, *compiling(text, scale, "-O3")], capture_output=True, check=True)
    weights: dict[str, Any] = {name: np.full(shape, -0.001, np.float32) for name, shape in shapes.items()}
    np.savez(f"{scale}.npz", **weights)
    arguments = ["run", f"{scale}.cl", "--weights", f"{scale}.npz"]
    subprocess.run([program, *arguments], capture_output=True, check=True)  # Fills the caches.
    return arguments


def compare_scales(program: str, title: str, case: Case, repeats: int) -> None:
    """The two scales take turns, so that a busy moment slows both."""
    commands = [[program, *case(scale)] for scale in (1, 10)]
    rounds = [[measure(command) for command in commands] for _ in range(repeats)]
    small, large = (min(runs, key=lambda run: run.cpu) for runs in zip(*rounds, strict=True))
    sizes = [Path(f"{scale}.tir").stat().st_size for scale in (1, 10)]
    print(
        f"{title:48}{sizes[1] / 1e6:5.1f} MB ({sizes[1] / sizes[0]:4.1f}x)  "
        f"{large.cpu:5.2f} s of CPU ({large.cpu / small.cpu:4.1f}x)  "
        f"{large.megabytes:4.0f} MB ({large.megabytes / small.megabytes:4.1f}x)  {large.outcome}",
        flush=True,
    )


def try_absurd(program: str, name: str) -> None:
    arguments = compiling(ABSURD.get(name, START), 1)
    if name not in ABSURD:
        os.truncate(arguments[0], 1 << 30)
    run = measure([program, *arguments], is_capped=True)
    print(f"{'absurd: ' + name:48}{run.wall:5.2f} s  {run.megabytes:4.0f} MB  {run.outcome}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="measure only the rows that match")
    parser.add_argument("--repeats", type=int, default=3, help="how often each command runs")
    args = parser.parse_args()
    program = str(args.program.resolve())
    cases: dict[str, Case] = {f"text: {name}": partial(text_case, name) for name in SHAPES}
    for name, (_, _, depth) in MODELS.items():
        cases |= {f"models: {depth * 10} {name}, {level}": partial(model_case, name, level) for level in ("-O1", "-O3")}
    cases |= {f"load: {depth * 10} {name}": partial(load_case, program, name) for name, (_, _, depth) in MODELS.items()}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for title, case in cases.items():
            if re.search(args.only, title):
                compare_scales(program, title, case, args.repeats)
        for name in [*ABSURD, "a 1 GB file"]:
            if re.search(args.only, f"absurd: {name}"):
                try_absurd(program, name)


if __name__ == "__main__":
    main()
