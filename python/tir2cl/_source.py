"""The forms in which TIR and compile options are given."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypedDict

from . import _native
from ._errors import InputError

PathLike = str | os.PathLike[str]


class Scriptable(Protocol):
    """One of TVM's PrimFuncs or IRModules."""

    def script(self) -> str: ...


Tir = PathLike | Scriptable
"""TIR as text, as a path or as an object of TVM's. A string is text if it has more than one line."""

Weights = Mapping[str, Any] | PathLike
"""Arrays by the names of constant parameters, or a `.npz` or `.safetensors` file of them."""


class Options(TypedDict, total=False):
    """How to compile. Each is as the command line's flag of that name, but for `level` (`-O`) and `constants`."""

    function: str
    level: int
    target: str
    keep_launches: bool
    explain: bool
    build_options: str
    records: PathLike
    constants: Sequence[str | int]
    float16: bool
    tir_only: bool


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


def read_model(tir: Tir, options: Options) -> tuple[_native.Source, dict[str, Any]]:
    """Also gives the constants that are bound in a module, by the names of their parameters."""
    if options.get("tir_only") or options.get("keep_launches"):
        return read(tir), {}
    if type(tir).__name__ != "IRModule":
        return (source := read(tir)), _native.bound_constants(source)
    from .tvm._relax import legalized

    module = legalized(tir)
    # The constants may be far longer than the front end lets a text be.
    source = read(module)
    whole = _native.Source(source.name, module.script(show_meta=True)) if "metadata[" in source.text else source
    return source, _native.bound_constants(whole)


def choose_weights(signatures: _native.Signatures, bound: Mapping[str, Any], given: Weights | None) -> dict[str, Any]:
    """Those that are for a constant parameter. A file may hold more than a model uses."""
    names = _native.constant_names(signatures)
    arrays = _native.weights_for(signatures, given) if isinstance(given, str | os.PathLike) else given or {}
    if given is not None and arrays.keys().isdisjoint(names):
        raise InputError(
            "no weight has the name of a constant parameter\n"
            "help: `constants=` marks the constants of a TIR function, and `num_input` those of a Relax function"
        )
    weights = {**bound, **arrays}
    return {name: weights[name] for name in names if name in weights}


def native_options(options: Options, *, tvm_memory: bool = False) -> _native.Options:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option `{min(unknown)}`; there are {', '.join(Options.__annotations__)}")
    if isinstance(options.get("constants"), str):
        raise TypeError("`constants` needs a list of names or positions")
    return _native.Options(
        function=options.get("function", ""),
        level=options.get("level", 1),
        target=options.get("target", ""),
        keep_launches=options.get("keep_launches", False),
        tvm_memory=tvm_memory,
        explain=options.get("explain", False),
        build_options=options.get("build_options", ""),
        records=options.get("records", ""),
        constants=[str(each) for each in options.get("constants", [])],
        float16=options.get("float16", False),
        tir_only=options.get("tir_only", False),
    )
