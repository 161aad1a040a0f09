"""Following a TVM build, from its last whole functions to their OpenCL."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, ClassVar

import tvm

from .._errors import CompileError, DeviceError, InputError, UsageError
from . import _nesting, _release
from ._errors import PutBackError
from ._forms import Forms, Lineage
from ._release import Node

if TYPE_CHECKING:
    from typing_extensions import Self

POSTPROC = "tvm_callback_opencl_postproc"
NESTING_HELP = (
    "help: build on this thread, inside a `with` of the instrument; "
    "one that is given as `instruments=` is dropped by any PassContext inside"
)
# MLC-LLM's pass, which turns a scheduled function's temporaries into outputs that every replacement would have to fill.
SKIPPED_PASS = "LiftTIRGlobalBufferAlloc"
DEFINITION = re.compile(r"__kernel\b[^;{]*?\bvoid\s+(\w+)\s*\(([^;{]*)\)\s*\{")

# An exception that passes through TVM is made anew from its name and its message.
for _error in CompileError, DeviceError, InputError, PutBackError, UsageError:
    tvm.error.register_error(_error.__name__, _error)


def definition_in(source: str) -> tuple[str, str]:
    """The name of the kernel that `source` defines, and its parameters without spaces; or empty strings."""
    found = DEFINITION.search(source)
    return (found[1], re.sub(r"\s", "", found[2])) if found else ("", "")


def function_of_kernel(kernel: str) -> str:
    """TVM calls the kernels of `f` `f_kernel`, `f_kernel_1` and so on, or up to 0.12 `f_kernel0`."""
    return re.sub(r"_kernel(_?\d+)?$", "", kernel)


def kernel_prefix(function: str) -> str:
    return re.sub(r"\W", "_", function)


def _name_of_pass(info: Node) -> str:
    """Without its namespace, which differs between releases."""
    return str(info.name).rpartition(".")[2]


class Instrument:
    """A pass instrument that is also a context manager. Subclasses fill in the methods that start with `on_`."""

    _active: ClassVar[list[Instrument]] = []
    _users_postproc: ClassVar[Callable[..., Any] | None] = None

    def __init__(self) -> None:
        self._depth = 0
        self._contexts: list[ExitStack] = []
        self._lineage = Lineage()
        self._error_before: BaseException | None = None

    @classmethod
    def create(cls, *args: object) -> Self:
        instrument: Self = tvm.ir.instrument.pass_instrument(cls)(*args)
        return instrument

    def on_start(self) -> None:
        pass

    def on_calls(self, module: Node) -> None:
        """Sees a module with Relax functions, at the last point where they call TIR by `call_tir`."""

    def on_functions(self, functions: list[Forms]) -> dict[str, Node]:
        """Sees a module's PrimFuncs for OpenCL, and gives replacements for some, by name."""
        raise NotImplementedError

    def on_split(self, module: Node) -> None:
        """Sees the module once its kernels are functions of their own, and may add to it."""

    def on_kernel(self, name: str, source: str) -> str:
        """Sees each kernel's OpenCL, and gives what TVM should keep."""
        return source

    def on_finish(self) -> None:
        """Is not called if the build failed."""

    def __enter__(self) -> Self:
        context = ExitStack()
        context.enter_context(_nesting.in_force(self))
        self._contexts.append(context)
        return self

    def __exit__(self, *error: object) -> None:
        self._contexts.pop().close()

    def enter_pass_ctx(self) -> None:
        # A context within a context may take over its instruments.
        if self._depth == 0:
            self._error_before = sys.exc_info()[1]
            self.on_start()
            if not Instrument._active:
                Instrument._users_postproc = _release.get_callback(POSTPROC)
                _release.set_callback(POSTPROC, Instrument._postprocess)
            Instrument._active.append(self)
        self._depth += 1

    def exit_pass_ctx(self) -> None:
        self._depth -= 1
        if self._depth > 0:
            return
        self._lineage = Lineage()
        Instrument._active = [each for each in Instrument._active if each is not self]
        if not Instrument._active:
            _release.set_callback(POSTPROC, Instrument._users_postproc)
        if sys.exc_info()[1] is self._error_before:
            self.on_finish()

    def should_run(self, module: Node, info: Node) -> bool:
        return _name_of_pass(info) != SKIPPED_PASS

    def run_before_pass(self, module: Node, info: Node) -> None:
        name = _name_of_pass(info)
        self._lineage.before_pass(module, name)
        if name == "CallTIRRewrite":
            self.on_calls(module)
        elif name == "VerifyMemory":
            # Every pipeline has this pass, after the target is bound and before barriers and reductions are expanded.
            self._offer_functions(module)

    def run_after_pass(self, module: Node, info: Node) -> None:
        self._lineage.after_pass(module, _name_of_pass(info))
        if _name_of_pass(info) == "SplitHostDevice":
            self.on_split(module)

    def _offer_functions(self, module: Node) -> None:
        variables, functions = {}, []
        for variable, function in sorted(module.functions.items(), key=lambda item: str(item[0].name_hint)):
            target = _release.attribute(function, "target") if isinstance(function, _release.tir.PrimFunc) else None
            if target is not None and target.kind.name == "opencl":
                name = str(_release.attribute(function, "global_symbol") or variable.name_hint)
                variables[name] = variable
                functions.append(self._lineage.forms_of(variable.name_hint, name, function))
        # An instrument cannot give a new module, but it can change this one, which belongs to the build.
        for name, replacement in (self.on_functions(functions) if functions else {}).items():
            module.update_func(variables[name], replacement)

    @staticmethod
    def _postprocess(code: str, *target: Node) -> str:
        source = str(code)
        name, _ = definition_in(source)
        if Instrument._users_postproc is not None:
            source = str(Instrument._users_postproc(source, *target))
        for instrument in Instrument._active:
            source = instrument.on_kernel(name, source)
        return source
