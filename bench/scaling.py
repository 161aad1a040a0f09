#!/usr/bin/env python3
"""Shows how compile time and memory grow with the input, and what becomes of absurd inputs under a 2 GB cap.

usage: scaling.py build/bin/tir2cl
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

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


def measure(program: str, path: Path) -> tuple[float, float, float, str]:
    """Wall and CPU seconds, the peak in MB, and the first error. GNU time measures, since a fork inherits our peak."""
    command = ["/usr/bin/time", "-f", "%e %M", program, str(path), "-o", str(path.with_suffix(".cl"))]
    before = cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap_memory, check=False)
    wall, peak = map(float, done.stderr.splitlines()[-1].split())
    errors = [line.partition("error: ")[2] for line in done.stderr.splitlines() if "error: " in line]
    return wall, cpu_seconds() - before, peak / 1024, errors[0] if errors else f"exit status {done.returncode}"


def main(program: str, path: Path) -> None:
    for name, (make, count) in SHAPES.items():
        figures = []
        sizes = []
        for scale in (1, 10):
            sizes.append(path.write_text(make(count * scale)))
            figures.append(min((measure(program, path) for _ in range(5)), key=lambda run: run[1]))
        (_, time, memory, _), (_, more_time, more_memory, outcome) = figures
        print(
            f"{name:32}{sizes[1] / 1e6:5.1f} MB ({sizes[1] / sizes[0]:4.1f}x)  "
            f"{more_time:5.2f} s of CPU ({more_time / time:4.1f}x)"
            f"  {more_memory:4.0f} MB ({more_memory / memory:4.1f}x)  {outcome}"
        )
    for name in [*ABSURD, "a 1 GB file"]:
        path.write_text(ABSURD.get(name, START))
        if name not in ABSURD:
            with path.open("a") as file:
                file.truncate(1 << 30)
        wall, _, memory, outcome = measure(program, path)
        print(f"{name:32}{wall:5.2f} s  {memory:4.0f} MB  {outcome}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder) / "input.tir")
