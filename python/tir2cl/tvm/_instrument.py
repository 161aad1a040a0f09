"""Following a TVM build, from its last whole functions to their OpenCL."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import tvm

from .._errors import CompileError, DeviceError, InputError, UsageError
from . import _release
from ._errors import PutBackError
from ._release import Node

if TYPE_CHECKING:
    from typing_extensions import Self

POSTPROC = "tvm_callback_opencl_postproc"
NESTING_HELP = "help: a PassContext opened inside this one drops its instruments; pass it in `instruments=` there"
_DEFINITION = re.compile(r"__kernel\b[^;{]*?\bvoid\s+(\w+)\s*\(([^;{]*)\)\s*\{")

# An exception that passes through TVM is made anew from its name and its message.
for _error in CompileError, DeviceError, InputError, PutBackError, UsageError:
    tvm.error.register_error(_error.__name__, _error)


def definition_in(source: str) -> tuple[str, str]:
    """The name of the kernel that `source` defines, and its parameters without spaces; or empty strings."""
    found = _DEFINITION.search(source)
    return (found[1], re.sub(r"\s", "", found[2])) if found else ("", "")


def function_of_kernel(kernel: str) -> str:
    """TVM calls the kernels of `f` `f_kernel`, `f_kernel_1` and so on, or up to 0.12 `f_kernel0`."""
    return re.sub(r"_kernel(_?\d+)?$", "", kernel)


def kernel_prefix(function: str) -> str:
    return re.sub(r"\W", "_", function)


class Instrument:
    """A pass instrument that is also a context manager. Subclasses fill in the methods that start with `on_`."""

    _active: ClassVar[list[Instrument]] = []
    _users_postproc: ClassVar[Callable[..., Any] | None] = None

    def __init__(self) -> None:
        self._depth = 0
        self._contexts: list[Node] = []
        self._error_before: BaseException | None = None

    @classmethod
    def create(cls, *args: object) -> Self:
        instrument: Self = tvm.ir.instrument.pass_instrument(cls)(*args)
        return instrument

    def on_start(self) -> None:
        pass

    def on_function(self, name: str, function: Node) -> Node:
        """Sees each PrimFunc for OpenCL, and gives its replacement or None."""

    def on_split(self, module: Node) -> None:
        """Sees the module once its kernels are functions of their own, and may add to it."""

    def on_kernel(self, name: str, source: str) -> str:
        """Sees each kernel's OpenCL, and gives what TVM should keep."""
        return source

    def on_finish(self) -> None:
        """Is not called if the build failed."""

    def __enter__(self) -> Self:
        outer = tvm.transform.PassContext.current()
        context = tvm.transform.PassContext(
            opt_level=int(outer.opt_level),
            required_pass=list(outer.required_pass),
            disabled_pass=list(outer.disabled_pass),
            instruments=[*outer.instruments, self],
            config=dict(outer.config.items()),
        )
        context.__enter__()
        self._contexts.append(context)
        return self

    def __exit__(self, *error: object) -> None:
        self._contexts.pop().__exit__(*error)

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
        Instrument._active = [each for each in Instrument._active if each is not self]
        if not Instrument._active:
            _release.set_callback(POSTPROC, Instrument._users_postproc)
        if sys.exc_info()[1] is self._error_before:
            self.on_finish()

    def run_before_pass(self, module: Node, info: Node) -> None:
        # Every pipeline has this pass, after the target is bound and before barriers and reductions are expanded.
        if not info.name.endswith(".VerifyMemory"):
            return
        for variable, function in list(module.functions.items()):
            target = _release.attribute(function, "target") if isinstance(function, _release.tir.PrimFunc) else None
            if target is None or target.kind.name != "opencl":
                continue
            name = str(_release.attribute(function, "global_symbol") or variable.name_hint)
            # An instrument cannot give a new module, but it can change this one, which belongs to the build.
            if (replacement := self.on_function(name, function)) is not None:
                module.update_func(variable, replacement)

    def run_after_pass(self, module: Node, info: Node) -> None:
        if info.name.endswith(".SplitHostDevice"):
            self.on_split(module)

    @staticmethod
    def _postprocess(code: str, *target: Node) -> str:
        source = str(code)
        name, _ = definition_in(source)
        if Instrument._users_postproc is not None:
            source = str(Instrument._users_postproc(source, *target))
        for instrument in Instrument._active:
            source = instrument.on_kernel(name, source)
        return source
