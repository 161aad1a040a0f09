#!/usr/bin/env python3
"""Times each command as a whole process, and each Python call, on each file given. Prints a Markdown table of seconds.

    PYTHONPATH=build/python bench/commands.py build/bin/tir2cl FILE.tir...

Whatever builds kernels runs twice: first with empty caches, and then again. It takes only the first function of a dump.
Other rows give the least of three runs. `disasm --target` needs Mesa, in TIR2CL_MESA_DIR if it was fetched. `fetch`
is the one command left out, since its time is that of a download.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# FILE stands for the input, and `given.cl` is what that compiles to.
WITHOUT_INPUT = ["--version", "completion bash", "devices"]
ON_TEXT = [
    "compile FILE -o out.cl",
    "compile FILE -O2 -o out.cl",
    "compile FILE -O3 -o out.cl",
    "fmt FILE",
    "host FILE -o out.c",
]
BUILDING = [
    "run FILE",
    "run given.cl",
    "check FILE",
    "check FILE --device reference",
    "diff FILE FILE",
    "diff FILE given.cl",
    "bench FILE",
    "disasm FILE",
    "disasm FILE --target adreno-740",
    "precompile FILE -o out.bin",
    "tune FILE --trials 3 -o out.cl",
]
PYTHON_ON_TEXT = ["compile(FILE)", "compile(FILE, level=3)", "load('given.cl')"]
PYTHON_BUILDING = ["check(FILE)", "diff(FILE, FILE)", "bench(FILE)", "tune(FILE, trials=3)"]

# Each call gets a process, so that it starts with the caches that it is given. Python's own start is not timed.
PYTHON_TIMER = """
import sys, time, tir2cl
FILE = sys.argv[1]
start = time.perf_counter()
tir2cl.{call}
print(time.perf_counter() - start)
"""


@dataclass
class Input:
    program: Path
    path: Path
    folder: Path
    limit: float
    function: str = ""

    def prepare(self) -> None:
        subprocess.run([self.program, self.path, "-o", "given.cl"], cwd=self.folder, capture_output=True, check=True)
        self.function = json.loads((self.folder / "given.plan.json").read_text())["functions"][0]["name"]

    def words(self, row: str) -> list[str | Path]:
        if row in PYTHON_ON_TEXT + PYTHON_BUILDING:
            call = f"{row[:-1]}, function={self.function!r})" if row in PYTHON_BUILDING else row
            return [sys.executable, "-c", PYTHON_TIMER.format(call=call), self.path]
        choice = ["--function", self.function] if row in BUILDING else []
        return [self.program, *(self.path if word == "FILE" else word for word in row.split()), *choice]

    def seconds(self, row: str, caches: str) -> float:
        words = self.words(row)
        environment = os.environ | {"TIR2CL_CACHE_DIR": f"{caches}/ours", "POCL_CACHE_DIR": f"{caches}/pocl"}
        start = time.perf_counter()
        done = subprocess.run(
            words, cwd=self.folder, env=environment, capture_output=True, timeout=self.limit, check=True
        )
        return float(done.stdout) if words[0] == sys.executable else time.perf_counter() - start

    def cell(self, row: str) -> str:
        with tempfile.TemporaryDirectory() as caches:
            try:
                if row in BUILDING + PYTHON_BUILDING:
                    return ", then ".join(f"{self.seconds(row, caches):.2f}" for _ in range(2))
                return f"{min(self.seconds(row, caches) for _ in range(3)):.3f}"
            except subprocess.TimeoutExpired:
                return f"over {self.limit:g}"
            except subprocess.CalledProcessError as error:
                print(error.stderr.decode(), file=sys.stderr)
                return f"exit status {error.returncode}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--only", default="", metavar="REGEX", help="time only the rows that match")
    parser.add_argument("--limit", type=float, default=120, metavar="SECONDS", help="stop a run that takes longer")
    args = parser.parse_args()
    print("| Command |", " | ".join(f"{path} ({path.stat().st_size // 1000} KB)" for path in args.files), "|")
    print("|---" * (len(args.files) + 1) + "|", flush=True)
    with tempfile.TemporaryDirectory() as root:
        inputs = [
            Input(args.program.resolve(), path.resolve(), Path(tempfile.mkdtemp(dir=root)), args.limit)
            for path in args.files
        ]
        for each in inputs:
            each.prepare()
        for row in WITHOUT_INPUT + ON_TEXT + BUILDING + PYTHON_ON_TEXT + PYTHON_BUILDING:
            title = f"tir2cl.{row}" if row in PYTHON_ON_TEXT + PYTHON_BUILDING else row.partition(" -o ")[0]
            if re.search(args.only, title):
                print(f"| `{title}` |", " | ".join(each.cell(row) for each in inputs), "|", flush=True)


if __name__ == "__main__":
    main()
