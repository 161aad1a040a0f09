#!/usr/bin/env python3
"""Times each command as a whole process, on each file given. Prints a Markdown table of seconds.

usage: commands.py build/bin/tir2cl FILE.tir...

A command runs twice: first with empty caches, as after an edit, and then again. Those that need one function, or a
device, are left out for a file that has several.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ON_TEXT = ["compile -o OUT", "compile -O2 -o OUT", "fmt", "host -o OUT"]
ON_DEVICE = ["run", "check", "diff SAME", "bench", "disasm"]


def seconds(program: str, command: str, path: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        words = {"OUT": f"{folder}/out.{'c' if command.startswith('host') else 'cl'}", "SAME": str(path)}
        name, *rest = (words.get(word, word) for word in command.split())
        caches = {"TIR2CL_CACHE_DIR": f"{folder}/ours", "POCL_CACHE_DIR": f"{folder}/pocl"}
        times = []
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run([program, name, path, *rest], env=os.environ | caches, capture_output=True, check=True)
            times.append(time.perf_counter() - start)
    return f"{times[0]:.2f}, then {times[1]:.2f}" if command in ON_DEVICE else f"{min(times):.3f}"


def main(program: str, paths: list[Path]) -> None:
    print("| Command |", " | ".join(f"{path.name} ({path.stat().st_size // 1000} KB)" for path in paths), "|")
    print("|---" * (len(paths) + 1) + "|")
    is_dump = {path: path.read_text().count("@T.prim_func") > 1 for path in paths}
    for command in ON_TEXT + ON_DEVICE:
        cells = ["" if is_dump[path] and command in ON_DEVICE else seconds(program, command, path) for path in paths]
        print(f"| `{command.removesuffix(' -o OUT').removesuffix(' SAME')}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], [Path(name) for name in sys.argv[2:]])
