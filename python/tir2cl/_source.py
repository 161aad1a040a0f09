"""The forms in which TIR and compile options are given."""

import os
from typing import Protocol, TypedDict

from . import _native

PathLike = str | os.PathLike[str]


class Scriptable(Protocol):
    """One of TVM's PrimFuncs or IRModules."""

    def script(self) -> str: ...


Tir = PathLike | Scriptable
"""TIR as text, as a path or as an object of TVM's. A string is text if it has more than one line."""


class Options(TypedDict, total=False):
    """How to compile. Each is as the command line's flag of that name, and `level` is that of `-O`."""

    function: str
    level: int
    target: str
    keep_launches: bool
    explain: bool
    build_options: str
    records: PathLike


def as_path(value: object) -> str | None:
    """The path that `value` is, if it is one."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and "\n" not in value):
        return os.fspath(value)
    return None


def opencl_path(value: object) -> str | None:
    path = as_path(value)
    return path if path and path.endswith(".cl") else None


def read(tir: Tir) -> _native.Source:
    if (path := as_path(tir)) is not None:
        return _native.read_source(path)
    if isinstance(tir, str):
        return _native.Source("<text>", tir)
    if hasattr(tir, "script"):
        return _native.Source(f"<{type(tir).__name__}>", tir.script())
    raise TypeError(f"expected TIR as text, a path, a PrimFunc or an IRModule, and not {type(tir).__name__}")


def native_options(options: Options, *, tvm_memory: bool = False) -> _native.Options:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option `{min(unknown)}`; there are {', '.join(Options.__annotations__)}")
    return _native.Options(
        function=options.get("function", ""),
        level=options.get("level", 1),
        target=options.get("target", ""),
        keep_launches=options.get("keep_launches", False),
        tvm_memory=tvm_memory,
        explain=options.get("explain", False),
        build_options=options.get("build_options", ""),
        records=options.get("records", ""),
    )
