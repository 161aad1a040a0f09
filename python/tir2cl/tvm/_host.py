"""A launch plan as a host function that TVM can build.

TVM cannot read our kernels as TIR. So it gets a function that only allocates and launches, and for each kernel a
placeholder with the same arguments, whose OpenCL is then replaced by ours. The order of the arguments is therefore the
plan's, and nothing depends on how TVM would have sorted them.
"""

import functools
import operator
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from . import _release
from ._errors import PutBackError
from ._instrument import kernel_prefix
from ._release import Node, sequence, tir

Json = Any

# Has no definition, so that a placeholder that stayed would fail to build, and never run as a kernel that does nothing.
PLACEHOLDER = "tir2cl_did_not_put_its_kernel_here"
SCALAR_TYPES = ("int32", "int64", "uint32", "float32", "float64")
DEVICE_KERNEL_LAUNCH = 2


def _int64(value: int) -> Node:
    return tir.const(value, "int64")


def _truth(value: Node) -> Node:
    return tir.NE(value, _int64(0))


def _number(condition: Node) -> Node:
    return tir.Select(condition, _int64(1), _int64(0))


def _ceil_log2(value: Node) -> Node:
    return tir.if_then_else(value > 1, _int64(64) - tir.clz(value - 1).astype("int64"), _int64(0))


OPERATORS: dict[str, Callable[..., Node]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": tir.floordiv,
    "floormod": tir.floormod,
    "div": tir.truncdiv,
    "mod": tir.truncmod,
    "min": tir.Min,
    "max": tir.Max,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "bitand": operator.and_,
    "bitor": operator.or_,
    "bitxor": operator.xor,
    "eq": lambda a, b: _number(tir.EQ(a, b)),
    "ne": lambda a, b: _number(tir.NE(a, b)),
    "lt": lambda a, b: _number(tir.LT(a, b)),
    "le": lambda a, b: _number(tir.LE(a, b)),
    "gt": lambda a, b: _number(tir.GT(a, b)),
    "ge": lambda a, b: _number(tir.GE(a, b)),
    "not": lambda a: _number(tir.EQ(a, _int64(0))),
    "and": lambda a, b: tir.if_then_else(_truth(a), _number(_truth(b)), _int64(0)),
    "or": lambda a, b: tir.if_then_else(_truth(a), _int64(1), _number(_truth(b))),
    "select": lambda condition, a, b: tir.if_then_else(_truth(condition), a, b),
    "ceil_log2": _ceil_log2,
}


def evaluate(expr: Json, values: dict[str, Node]) -> Node:
    """One of a plan's expressions as an `int64` of TVM's."""
    if isinstance(expr, int):
        return _int64(expr)
    if isinstance(expr, list):
        return OPERATORS[expr[0]](*(evaluate(operand, values) for operand in expr[1:]))
    if expr not in values:
        raise PutBackError(f"no argument gives TVM the size `{expr}`")
    return values[expr].astype("int64")


def launches_in(steps: list[Json]) -> Iterator[Json]:
    for step in steps:
        if "kernel" in step:
            yield step
        for key in ("steps", "then", "else"):
            yield from launches_in(step.get(key, []))


@dataclass(frozen=True)
class Kernel:
    name: str
    """Its name inside TVM."""
    source: str
    arg_types: list[str]
    dimensions: int

    def placeholder(self, target: Node) -> Node:
        params = [
            _release.pointer(f"arg{i}", "float32") if dtype == "handle" else tir.Var(f"arg{i}", dtype)
            for i, dtype in enumerate(self.arg_types)
        ]
        tags = [f"{kind}.{axis}" for axis in "xyz"[: self.dimensions] for kind in ("blockIdx", "threadIdx")]
        attributes = {"global_symbol": self.name, "calling_conv": DEVICE_KERNEL_LAUNCH, "target": target}
        function = tir.PrimFunc(params, tir.Evaluate(tir.call_extern("int32", PLACEHOLDER)))
        return function.with_attr(attributes | _release.launch_attributes(tags))


class Host:
    """One function of a plan. Raises PutBackError for whatever TVM's runtime would not do as the plan says."""

    def __init__(self, plan: Json, sources: dict[str, str], name: str) -> None:
        """The kernels are named after `name`, as TVM would name them."""
        self._plan = plan
        self._variables = {variable["name"]: variable for variable in plan["params"] + plan["temporaries"]}
        self._values: dict[str, Node] = {}
        for variable in self._variables.values():
            self._check_memory(variable)
        self.kernels: dict[str, Kernel] = {}
        """By their names in the plan."""
        launches = list(launches_in(plan["steps"]))
        for launch in launches:
            old = launch["kernel"]
            if old in self.kernels:
                continue
            new = kernel_prefix(name) + "_kernel" + (f"_{len(self.kernels)}" if self.kernels else "")
            dimensions = max(len(other["global"]) for other in launches if other["kernel"] == old)
            source = re.sub(rf"\b{old}(?=\s*\()", new, sources[old])
            self.kernels[old] = Kernel(new, source, [self._type_of(arg) for arg in launch["args"]], dimensions)

    def replace_body(self, function: Node) -> Node:
        """`function` has the plan's parameters, though perhaps under other names."""
        self._bind_parameters(function)
        steps = self._plan["steps"]
        for step in steps:
            if "let" in step:
                self._values[step["let"]] = self._evaluate(step["value"])
        scopes = [self._allocate(temporary) for temporary in self._plan["temporaries"]]
        return function.with_body(functools.reduce(lambda body, scope: scope(body), reversed(scopes), self._run(steps)))

    def _check_memory(self, variable: Json) -> None:
        name, memory = variable["name"], variable["memory"]
        if not memory.startswith("image"):
            return
        if memory != _release.IMAGE_KIND:
            raise PutBackError(
                f"`{name}` is an {memory}, and every image of this TVM is an {_release.IMAGE_KIND}\n"
                "help: TVM 0.23 went from 2D images to arrays; use a release like the one that printed the TIR"
            )
        channel = variable.get("texel", variable["dtype"])
        if memory == "image2d_array" and channel not in ("float16", "float32"):
            raise PutBackError(
                f"`{name}` is an image of {channel}, and TVM's hold floats\nhelp: give the TIR in place of the .cl file"
            )

    def _type_of(self, arg: Json) -> str:
        variable = self._variables[arg] if isinstance(arg, str) else arg
        if variable.get("memory", "scalar") != "scalar":
            return "handle"
        if variable["dtype"] not in SCALAR_TYPES:
            raise PutBackError(f"TVM cannot pass a scalar of {variable['dtype']} to a kernel")
        return str(variable["dtype"])

    def _bind_parameters(self, function: Node) -> None:
        for declared, param in zip(self._plan["params"], function.params, strict=True):
            buffer = _release.buffer_of(function, param)
            self._values[declared["name"]] = param if buffer is None else buffer.data
            for size, extent in zip(declared["shape"], [] if buffer is None else buffer.shape, strict=False):
                if isinstance(size, str):
                    self._values.setdefault(size, extent)

    def _evaluate(self, expr: Json) -> Node:
        return evaluate(expr, self._values)

    def _allocate(self, temporary: Json) -> _release.Scope:
        name, dtype = temporary["name"], temporary["dtype"]
        if temporary["memory"] == "buffer":
            elements = functools.reduce(operator.mul, map(self._evaluate, temporary["shape"]), _int64(1))
            self._values[name], scope = _release.allocate_buffer(name, "int8" if dtype == "bool" else dtype, elements)
        else:
            extents = [self._evaluate(extent) for extent in temporary["image"]]
            self._values[name], scope = _release.allocate_image(name, temporary.get("texel", dtype), extents)
        return scope

    def _run(self, steps: list[Json]) -> Node:
        statements = []
        for step in steps:
            if "kernel" in step:
                statements.append(self._launch(step))
            elif "let" in step:
                self._values[step["let"]] = self._evaluate(step["value"])
            elif "for" in step:
                begin, end = self._evaluate(step["begin"]), self._evaluate(step["end"])
                counter = self._values[step["for"]] = tir.Var(step["for"], "int64")
                body = self._run(step["steps"])
                statements.append(tir.For(counter, begin, end - begin, tir.ForKind.SERIAL, body))
            elif "if" in step:
                branches = self._run(step["then"]), self._run(step.get("else", []))
                statements.append(tir.IfThenElse(_truth(self._evaluate(step["if"])), *branches))
            elif "assert" in step:
                statements.append(_release.assertion(_truth(self._evaluate(step["assert"])), step["message"]))
            elif steps is self._plan["steps"]:
                break
            else:
                raise PutBackError("an early `return` would keep TVM from freeing the temporaries\nhelp: use `else`")
        return sequence(statements)

    def _launch(self, launch: Json) -> Node:
        kernel = self.kernels[launch["kernel"]]
        if not launch.get("local"):
            raise PutBackError(f"the launch of `{launch['kernel']}` has no `local` size, which TVM always gives")
        padding = [1] * (kernel.dimensions - len(launch["global"]))
        extents = []
        for items, group in zip(launch["global"] + padding, launch["local"] + padding, strict=True):
            if isinstance(items, int) and isinstance(group, int) and (group <= 0 or items % group != 0):
                raise PutBackError(f"`{launch['kernel']}` has {items} work-items, which are no whole groups of {group}")
            extents += [self._evaluate(["floordiv", items, group]), self._evaluate(group)]
        call = tir.Evaluate(tir.call_packed(kernel.name, *map(self._argument, launch["args"]), *extents))
        # For an extent of zero a plan launches nothing, and TVM one group.
        for items in launch["global"]:
            if not isinstance(items, int) or items <= 0:
                call = tir.IfThenElse(tir.GT(self._evaluate(items), _int64(0)), call, None)
        return call

    def _argument(self, arg: Json) -> Node:
        if isinstance(arg, str):
            return self._values[arg]
        dtype, value = arg["dtype"], arg.get("value")
        if "float64_bits" in arg:
            (value,) = struct.unpack("<d", struct.pack("<Q", arg["float64_bits"] % 2**64))
        if isinstance(value, float):
            return tir.const(value, dtype)
        return (self._values[value] if isinstance(value, str) else self._evaluate(value)).astype(dtype)
