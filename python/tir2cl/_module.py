"""Compiled kernels, and calling them."""

from __future__ import annotations

import json
import os
import time
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from . import _native
from ._device import Device, DeviceLike, as_device, open_shared
from ._errors import TirWarning, UsageError, diagnostics_of
from ._jobs import call_aside, wait
from ._source import Options, PathLike, Tir, native_options, read

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

QUICK_SECONDS = 0.1


class Function:
    """One function of a module. Its kernels are built by the first call. Calls from several threads take turns."""

    def __init__(self, module: Module, plan: dict[str, Any]) -> None:
        self.name: str = plan["name"]
        self.params: list[dict[str, Any]] = plan["params"]
        """As in the plan: each has a `name`, `dtype`, `shape`, `memory` and `access`."""
        self._program = module._program
        self._device = module.device
        self._is_quick = False

    @cached_property
    def _loaded(self) -> _native.Function:
        return _native.Function(open_shared(self._device), self._program, self.name)

    def __call__(self, /, *args: object, sizes: Mapping[str, int] | None = None, **named: object) -> None:
        """Takes an array or a number for every parameter, by position or by name, and fills the outputs in place.

        `sizes` gives symbolic sizes that no shape implies.
        """
        values = list(args) if len(args) == len(self.params) and not named else self._arrange(args, named, self.params)
        self._call(values, sizes or {})

    def run(self, /, *args: object, sizes: Mapping[str, int] | None = None, **named: object) -> list[NDArray[Any]]:
        """Takes every parameter but those that are only written, and gives new arrays for those."""
        import numpy as np

        values = self._arrange(args, named, [param for param in self.params if param.get("access") != "write"])
        outputs = []
        for i, shape in enumerate(self._loaded.shapes(values, sizes or {})):
            if self.params[i].get("access") == "write":
                outputs.append(np.zeros(shape, self.params[i]["dtype"]))
                values[i] = outputs[-1]
        self._call(values, sizes or {})
        return outputs

    def _call(self, values: list[object], sizes: Mapping[str, int]) -> None:
        start = time.perf_counter()
        # A thread would double the cost of a small call, so only one that may be long gets it.
        was_quick, self._is_quick = self._is_quick, False
        if was_quick:
            self._loaded.call(values, sizes)
        else:
            call_aside(partial(self._loaded.call, values, sizes))
        self._is_quick = time.perf_counter() - start < QUICK_SECONDS

    def _arrange(
        self, args: tuple[object, ...], named: dict[str, object], wanted: list[dict[str, Any]]
    ) -> list[object]:
        """A value for every parameter, which is None for those not wanted."""
        names = [param["name"] for param in wanted]
        if len(args) > len(names) or named.keys() != set(names[len(args) :]):
            given = " and ".join([f"{len(args)} by position", *named])
            raise TypeError(f"`{self.name}` takes ({', '.join(names)}), but is given {given}")
        values = dict(zip(names, args, strict=False)) | named
        return [values.get(param["name"]) for param in self.params]

    def __repr__(self) -> str:
        return f"<tir2cl.Function {self.name}({', '.join(param['name'] for param in self.params)})>"


class Module(Mapping[str, Function]):
    """OpenCL kernels and their launch plan, as a mapping from names to functions. `compile` and `load` make these."""

    def __init__(self, program: _native.Program, device: Device) -> None:
        self.device = device
        """Where its functions run."""
        self._program = program

    @property
    def source(self) -> str:
        """The text of the `.cl` file."""
        return self._program.source()

    @property
    def kernels(self) -> dict[str, str]:
        """Each kernel's OpenCL, by name."""
        return dict(self._program.kernels())

    @property
    def plan(self) -> dict[str, Any]:
        """The contents of the `.plan.json` file."""
        plan: dict[str, Any] = json.loads(self._program.plan())
        return plan

    @cached_property
    def _functions(self) -> dict[str, Function]:
        return {plan["name"]: Function(self, plan) for plan in self.plan["functions"]}

    @property
    def function(self) -> Function:
        """The only function."""
        if len(self._functions) != 1:
            raise UsageError(f"there are {len(self)} functions; choose one by name, as in module[{min(self)!r}]")
        return next(iter(self._functions.values()))

    def __call__(self, /, *args: object, sizes: Mapping[str, int] | None = None, **named: object) -> None:
        """Calls the only function."""
        self.function(*args, sizes=sizes, **named)

    def __getitem__(self, name: str) -> Function:
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def __repr__(self) -> str:
        return f"<tir2cl.{type(self).__name__} of {', '.join(self)}>"


class CompiledModule(Module):
    """A module that came from TIR."""

    def __init__(self, tir: _native.Source, output: _native.Output, device: Device, options: Options) -> None:
        super().__init__(output.program, device)
        self.diagnostics = diagnostics_of(output.messages())
        """Warnings, and with `explain` the optimiser's notes."""
        self._tir = tir
        self._output = output
        # The working directory may change before a save.
        self._inputs = [os.path.abspath(path) for path in (tir.name, options.get("records")) if path]

    @property
    def warnings(self) -> str:
        """The diagnostics as the command line prints them, if any is a warning."""
        return (
            self._output.rendered.rstrip("\n") if any(each.severity == "warning" for each in self.diagnostics) else ""
        )

    def save(self, path: PathLike) -> None:
        """Writes the `.cl` file, and the plan and TVM's metadata beside it: all of them or none.

        A file there that has been edited is kept under another name, with a TirWarning.
        """
        for note in self._output.save(path, self._inputs):
            warnings.warn(note, TirWarning, stacklevel=2)

    def tvm_bytes(self, release: tuple[int, int]) -> bytes:
        """The kernels as a release of TVM, such as `(0, 19)`, serialises an OpenCL module."""
        return self._output.tvm_bytes(release >= (0, 21))


def compile_quietly(
    source: _native.Source, device: DeviceLike, options: Options, *, tvm_memory: bool = False
) -> CompiledModule:
    settings = native_options(options, tvm_memory=tvm_memory)
    if device is not None:
        settings.aim_at(open_shared(as_device(device)).info(), "target" in options)
    return CompiledModule(source, wait(_native.compile(source, settings)), as_device(device), options)


def compile_source(
    source: _native.Source, device: DeviceLike, options: Options, *, tvm_memory: bool = False
) -> CompiledModule:
    module = compile_quietly(source, device, options, tvm_memory=tvm_memory)
    if module.warnings:
        warnings.warn(module.warnings, TirWarning, stacklevel=3)
    return module


def compile(tir: Tir, *, device: DeviceLike = None, **options: Unpack[Options]) -> CompiledModule:
    """Compiles every function of `tir`, or raises CompileError.

    Without `device` it needs no OpenCL: the kernels are made for an Adreno, and run on the default device.
    """
    return compile_source(read(tir), device, options)


def load(path: PathLike, *, device: DeviceLike = None) -> Module:
    """Reads a `.cl` file and the plan beside it."""
    return Module(_native.load_program(path), as_device(device))
