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
from ._source import Options, PathLike, Tir, Weights, choose_weights, native_options, read_model

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

QUICK_SECONDS = 0.1


def _copy_of(value: Any) -> NDArray[Any]:
    import numpy as np

    array = np.array(value if isinstance(value, np.ndarray | np.generic) else np.from_dlpack(value), order="C")
    array.flags.writeable = False
    return array


class Function:
    """One function of a module. Its kernels are built by the first call. Calls from several threads take turns."""

    def __init__(self, module: Module, plan: dict[str, Any]) -> None:
        self.name: str = plan["name"]
        self.params: list[dict[str, Any]] = plan["params"]
        """As in the plan: each has a `name`, `dtype`, `shape`, `memory` and `access`."""
        self._program = module._program
        self._device = module.device
        self._is_quick = False
        self._weights = {
            each["name"]: module.weights[each["name"]] for each in self._constants() if each["name"] in module.weights
        }
        self._free = [param for param in self.params if param["name"] not in self._weights]
        self._has_all_weights = 0 < len(self._weights) == len(self._constants())

    def _constants(self) -> list[dict[str, Any]]:
        return [param for param in self.params if param.get("constant")]

    @cached_property
    def _loaded(self) -> _native.Function:
        function = _native.Function(open_shared(self._device), self._program, self.name)
        for i, param in enumerate(self.params):
            if param["name"] in self._weights:
                function.set_constant(i, self._weights[param["name"]])
        return function

    def __call__(self, /, *args: object, sizes: Mapping[str, int] | None = None, **named: object) -> None:
        """Takes an array or a number for every parameter, by position or by name, and fills the outputs in place.

        It takes none for the module's weights. `sizes` gives symbolic sizes that no shape implies.
        """
        is_plain = len(args) == len(self.params) and not named and not self._weights
        self._call(list(args) if is_plain else self._arrange(args, named, self._free), sizes or {})

    def run(self, /, *args: object, sizes: Mapping[str, int] | None = None, **named: object) -> list[NDArray[Any]]:
        """Takes the same but for the parameters that are only written, and gives new arrays for those."""
        import numpy as np

        values = self._arrange(args, named, [param for param in self._free if param.get("access") != "write"])
        outputs = []
        for i, shape in enumerate(self._loaded.shapes(values, sizes or {})):
            if self.params[i].get("access") == "write":
                outputs.append(np.zeros(shape, self.params[i]["dtype"]))
                values[i] = outputs[-1]
        self._call(values, sizes or {})
        return outputs

    def _call(self, values: list[object], sizes: Mapping[str, int]) -> None:
        if self._has_all_weights:
            values = [value for value, param in zip(values, self.params, strict=True) if not param.get("constant")]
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
        values = self._weights | dict(zip(names, args, strict=False)) | named
        return [values.get(param["name"]) for param in self.params]

    def __repr__(self) -> str:
        return f"<tir2cl.Function {self.name}({', '.join(param['name'] for param in self.params)})>"


class Module(Mapping[str, Function]):
    """OpenCL kernels and their launch plan, as a mapping from names to functions. `compile` and `load` make these."""

    def __init__(self, program: _native.Program, device: Device) -> None:
        self.device = device
        """Where its functions run."""
        self.weights: Mapping[str, NDArray[Any]] = {}
        """The values of constant parameters, by name. They go to the device once, and calls leave them out."""
        self._program = program

    def _bind(self, bound: Mapping[str, Any], given: Weights | None = None) -> None:
        """Copies the weights that some function takes, before any is called."""
        weights = choose_weights(_native.signatures_of(self._program), bound, given)
        self.weights = {name: _copy_of(value) for name, value in weights.items()}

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
        self._reading: Options = {
            "constants": options.get("constants", []),
            "tir_only": options.get("tir_only", False),
            "float16": options.get("float16", False),
        }
        """The options that `check` needs to read the TIR as this compile did."""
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


def compile(
    tir: Tir, *, device: DeviceLike = None, weights: Weights | None = None, **options: Unpack[Options]
) -> CompiledModule:
    """Compiles every function of `tir`, or raises CompileError.

    Without `device` it needs no OpenCL: the kernels are made for an Adreno, and run on the default device.
    `weights` has values for constant parameters. An IRModule's bound constants need none.
    """
    source, bound = read_model(tir, options)
    module = compile_source(source, device, options)
    module._bind(bound, weights)
    return module


def load(path: PathLike, *, device: DeviceLike = None, weights: Weights | None = None) -> Module:
    """Reads a `.cl` file and the plan beside it."""
    module = Module(_native.load_program(path), as_device(device))
    module._bind({}, weights)
    return module
