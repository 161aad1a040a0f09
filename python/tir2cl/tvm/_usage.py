"""How a model calls its functions: how often, and with which arguments. A dump keeps this in argument files."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import tvm

from . import _release
from ._forms import Identity, identity_of
from ._release import Node, tir

CREATE_CACHE = "vm.builtin.paged_attention_kv_cache_create"
ATTEND = "vm.builtin.attention_kv_cache_attention_with_fused_qkv"
ROPE_INSIDE_ATTENTION = 2


@dataclass
class Usage:
    function: Node
    calls: Counter[str] = field(default_factory=Counter)
    """By the Relax function that makes them."""
    sizes: dict[str, set[int | None]] = field(default_factory=dict)
    """The values that each symbolic size has at the calls. None is one that varies."""
    scalars: dict[str, float] = field(default_factory=dict)
    """By the parameter's name."""

    def argument_file(self, name: str) -> dict[str, Any]:
        sizes = {size: next(iter(values)) for size, values in self.sizes.items() if len(values) == 1}
        names = (_release.name_of(param) for param in self.function.params)
        inputs = {str(at): self.scalars[each] for at, each in enumerate(names) if each in self.scalars}
        return {
            "format": 1,
            "sizes": {size: value for size, value in sizes.items() if value is not None},
            "functions": {name: {"calls": dict(sorted(self.calls.items())), "inputs": inputs}},
        }


def _calls_in(function: Node) -> list[tuple[str, list[Node], Node]]:
    """Each call's name, arguments and node. A packed function is named in place of the operator that calls it."""
    calls = []

    def note(node: Node) -> None:
        if not isinstance(node, tvm.relax.Call):
            return
        parts = [node.op, *node.args]
        at = next((i for i, part in enumerate(parts[:2]) if isinstance(part, tvm.relax.ExternFunc)), None)
        if at is None:
            calls.append((_release.callee_of(node), parts[1:], node))
        else:
            calls.append((str(parts[at].global_symbol), parts[at + 1 :], node))

    tvm.relax.analysis.post_order_visit(function.body, note)
    return calls


def _number(value: Node) -> Any:
    """A constant argument, or None."""
    while hasattr(value, "value"):
        value = value.value
    return value if isinstance(value, int | float) else None


class Survey:
    """Of a module whose Relax functions still call TIR by `call_tir`."""

    def __init__(self, module: Node) -> None:
        self._module = module
        self.usages: dict[Identity, Usage] = {}
        self._attentions: Counter[str] = Counter()
        self._scalars: dict[str, float] = {}
        cached: list[Node] = []
        for variable, function in module.functions.items():
            if isinstance(function, tir.PrimFunc):
                self._usage_of(variable)
            elif isinstance(function, tvm.relax.Function):
                cached += self._read(variable.name_hint, function)
        for variable in cached:
            self._add_cached(variable)

    def _usage_of(self, variable: Node) -> Usage:
        function = self._module[variable]
        return self.usages.setdefault(identity_of(function), Usage(function))

    def _read(self, caller: str, function: Node) -> list[Node]:
        """Gives the functions that it hands to a KV cache."""
        cached: list[Node] = []
        for name, args, call in _calls_in(function):
            if name.startswith("relax.call_tir"):
                self._add_call(caller, self._usage_of(args[0]), [*getattr(args[1], "fields", []), call])
            elif name == ATTEND:
                self._attentions[caller] += 1
                self._set("sm_scale", args[0].fields[2])
            elif name == CREATE_CACHE and len(args) > 10:
                self._scalars |= {"rotary_mode": int(_number(args[8]) == ROPE_INSIDE_ATTENTION), "causal": 1}
                self._set("rope_scale", args[9])
                self._set("rope_theta", args[10])
                tvm.relax.analysis.post_order_visit(function.body, cached.append)
        return [each for each in cached if isinstance(each, tvm.ir.GlobalVar)]

    def _set(self, name: str, value: Node) -> None:
        if (number := _number(value)) is not None:
            self._scalars[name] = float(number)

    @staticmethod
    def _add_call(caller: str, usage: Usage, tensors: list[Node]) -> None:
        usage.calls[caller] += 1
        for param, tensor in zip(usage.function.params, tensors, strict=False):
            buffer = _release.buffer_of(usage.function, param)
            for size, extent in zip([] if buffer is None else buffer.shape, _release.shape_of(tensor), strict=False):
                if isinstance(size, tir.Var):
                    usage.sizes.setdefault(_release.name_of(size), set()).add(_number(extent))

    def _add_cached(self, variable: Node) -> None:
        """The cache chooses its kernels as it runs, so these counts are those of a plain prompt and a plain step."""
        if not isinstance(self._module[variable], tir.PrimFunc):
            return
        usage = self._usage_of(variable)
        usage.scalars = self._scalars
        symbol = str(_release.attribute(usage.function, "global_symbol") or variable.name_hint)
        for caller, count in self._attentions.items():
            attention = ("decode_paged_kv", "attention_decode") if "decode" in caller else ("ragged_kv", "ragged")
            if symbol.endswith(("fused_rope", "split_rotary", "transpose_append", *attention)):
                usage.calls[caller] = count
