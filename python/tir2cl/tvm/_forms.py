"""The forms that one function takes during a build, and which of them is the best to compile.

TVM schedules a function, and then lowers it. Each step loses something: the schedule hides what is computed, and the
lowering is sometimes wrong. So the earlier forms are kept until the function reaches the point where it is replaced.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from .. import _native
from .._errors import CompileError
from .._jobs import wait
from . import _faults, _release
from ._release import Node, tir

SCHEDULERS = ("ApplyDefaultSchedule", "DefaultGPUSchedule", "MetaScheduleApplyDatabase", "LowBatchGemvSpecialize")
"""The passes that give a function a schedule, and leave its meaning alone. The last is MLC-LLM's."""
NARROWERS = ("NarrowDataType", "ForceNarrowIndexToInt32")

Identity = tuple[int, ...]


def identity_of(function: Node) -> Identity:
    """Survives a change of name or attributes, and no other. It is valid while the function is alive."""
    buffers = (_release.buffer_of(function, param) for param in function.params)
    return hash(function.body), *map(hash, function.params), *map(hash, buffers)


def prim_funcs(module: Node) -> dict[str, Node]:
    return {variable.name_hint: each for variable, each in module.functions.items() if isinstance(each, tir.PrimFunc)}


@dataclass
class Forms:
    """One function for OpenCL. `lowered` is in the build, and the others are None where they were not seen."""

    name: str
    lowered: Node
    scheduled: Node = None
    unscheduled: Node = None

    @cached_property
    def text(self) -> str:
        """That of `lowered`."""
        return str(self.lowered.script()) + "\n"

    @cached_property
    def fault(self) -> str | None:
        """What is known to be wrong with TVM's kernels for it."""
        return _faults.find(self.lowered, self.text)

    def sources(self) -> Iterator[tuple[str, _native.Source]]:
        """Each form that is right and can be read, best first, with its name."""
        for form, function in ("unscheduled", self.unscheduled), ("scheduled", self.scheduled):
            if function is None:
                continue
            text = function.with_attr("global_symbol", self.name).script() + "\n"
            source = _native.Source(f"<TVM's {form} {self.name}>", _faults.mended(text))
            try:
                # Loops that are not raised, such as a scatter's, may run on one work-item, where TVM's use many.
                if wait(_native.is_raised(source)) or form == "scheduled":
                    yield form, source
            except CompileError:
                continue
        if not _faults.merges_lanes(self.text):
            yield "lowered", _native.Source(f"<TVM's lowered {self.name}>", _faults.mended(self.text))


def describe_faults(functions: list[Forms]) -> str:
    names: dict[str | None, list[str]] = {}
    for function in functions:
        names.setdefault(function.fault, []).append(f"`{function.name}`")
    return "\n".join(f"TVM's kernel is wrong, since {fault}, for {', '.join(each)}" for fault, each in names.items())


class Lineage:
    """Follows functions through the passes of a build.

    A function is matched with its unscheduled form by identity, and never by name. So if any pass but those named
    above changes a scheduled function, the function has no unscheduled form, and the change is kept.
    """

    def __init__(self) -> None:
        self._origins: dict[Identity, tuple[Node, Node]] = {}
        """A scheduled function and its unscheduled form, by the identity of the first."""
        self._entering: list[dict[str, Node]] = []
        self._bound: dict[str, Node] = {}

    def before_pass(self, module: Node, name: str) -> None:
        if name in SCHEDULERS + NARROWERS:
            self._entering.append(prim_funcs(module))

    def after_pass(self, module: Node, name: str) -> None:
        if name == "BindTarget":
            # Lowering starts with this pass.
            self._bound = prim_funcs(module)
        elif name in SCHEDULERS + NARROWERS:
            before = self._entering.pop()
            for key, function in prim_funcs(module).items():
                if key not in before or identity_of(before[key]) == identity_of(function):
                    continue
                origin = self._origin_of(before[key]) or (before[key] if name in SCHEDULERS else None)
                if origin is not None and len(origin.params) == len(function.params):
                    self._origins[identity_of(function)] = function, origin

    def forms_of(self, key: str, name: str, lowered: Node) -> Forms:
        """`key` is the function's name in its module, and `name` its symbol."""
        scheduled = self._bound.pop(key, None)
        if scheduled is None or len(scheduled.params) != len(lowered.params):
            return Forms(name, lowered)
        return Forms(name, lowered, scheduled, self._origin_of(scheduled))

    def _origin_of(self, function: Node) -> Node:
        return self._origins.get(identity_of(function), (None, None))[1]
