"""Runs a Python program that builds a model, such as `-m mlc_llm compile`, inside `dump`, `override` or `optimize`."""

import argparse
import runpy
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from .._errors import Error, TirWarning
from . import dump, optimize, override

PROGRAM = "-- SCRIPT.py [ARG ...] | -- -m MODULE [ARG ...]"


def parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our options, and the program with its arguments."""
    parser = argparse.ArgumentParser("python -m tir2cl.tvm", description=__doc__, epilog=f"Last comes {PROGRAM}")
    commands = parser.add_subparsers(dest="command", required=True)
    for function in dump, override, optimize:
        summary = str(function.__doc__).splitlines()[0]
        command = commands.add_parser(
            function.__name__,
            help=summary,
            description=summary,
            epilog=parser.epilog,
            argument_default=argparse.SUPPRESS,
        )
        if function is not optimize:
            command.add_argument("folder", help="the folder of the dump")
        if function is override:
            command.add_argument("--optimize", action="store_true", help="also replace what has not been edited")
        if function is not dump:
            command.add_argument("--target", help="an Adreno such as adreno-740, or a file from `tir2cl devices -o`")
            command.add_argument("--records", help="a file from `tir2cl tune --records`")
            command.add_argument("-O", dest="level", type=int, choices=range(4), help="the level of optimisation")
    end = words.index("--") if "--" in words else len(words)
    args, program = parser.parse_args(words[:end]), words[end + 1 :]
    if program in ([], ["-m"]):
        parser.error(f"end with the program to run: {PROGRAM}")
    if program[0] != "-m" and not Path(program[0]).exists():
        parser.error(f"there is no script `{program[0]}`")
    return args, program


def run(program: list[str]) -> None:
    try:
        if program[0] == "-m":
            sys.argv = program[1:]
            runpy.run_module(program[1], run_name="__main__", alter_sys=True)
        else:
            sys.argv = program
            sys.path.insert(0, str(Path(program[0]).resolve().parent))
            runpy.run_path(program[0], run_name="__main__")
    except SystemExit as ending:
        # The instrument makes its last checks only if the build ends without an exception.
        if ending.code:
            raise


def summary(instrument: Any) -> str:
    if hasattr(instrument, "files"):
        return f"dumped {len(instrument.files)} functions"
    counts = {f"replaced from {form} TIR": count for form, count in Counter(instrument.replaced.values()).items()}
    counts |= {"edited": len(getattr(instrument, "used", [])), "that could not be replaced": len(instrument.kept)}
    return "functions: " + (", ".join(f"{count} {what}" for what, count in counts.items() if count) or "all TVM's")


def shorten_warnings() -> None:
    """Ours are about the model, so the line of Python that raised one is of no use."""
    usual = warnings.formatwarning

    def format_warning(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> str:
        return f"tir2cl: {message}\n" if category is TirWarning else usual(message, category, *rest, **named)

    warnings.formatwarning = format_warning


def main() -> None:
    args, program = parse(sys.argv[1:])
    options = vars(args)
    shorten_warnings()
    try:
        with globals()[options.pop("command")](**options) as instrument:
            run(program)
    except Error as error:
        sys.exit(f"tir2cl: error: {error}")
    print(f"tir2cl: {summary(instrument)}", file=sys.stderr)


if __name__ == "__main__":
    main()
