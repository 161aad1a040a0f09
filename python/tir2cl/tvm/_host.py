"""A launch plan as a host function that TVM can build.

TVM cannot read our kernels as TIR. So it gets a function that only allocates and launches, and for each kernel a
placeholder with the same arguments, whose OpenCL is then replaced by ours. The order of the arguments is therefore the
plan's, and nothing depends on how TVM would have sorted them.
"""

import functools
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from . import _release
from ._errors import PutBackError
from ._instrument import kernel_prefix
from ._offsets import TENSOR_ALIGNMENT, add_offsets
from ._release import Node, sequence, tir
from ._sizes import Json, evaluate, has_value, int64, truth

# Has no definition, so that a placeholder that stayed would fail to build, and never run as a kernel that does nothing.
PLACEHOLDER = "tir2cl_did_not_put_its_kernel_here"
SCALAR_TYPES = ("int32", "int64", "uint32", "float32", "float64")
DEVICE_KERNEL_LAUNCH = 2


def launches_in(steps: list[Json]) -> Iterator[Json]:
    for step in steps:
        if "kernel" in step:
            yield step
        for key in ("steps", "then", "else"):
            yield from launches_in(step.get(key, []))


def _extents_of(temporary: Json) -> list[Json]:
    """An image's extents, or a buffer's number of elements."""
    if temporary["memory"] != "buffer":
        return list(temporary["image"])
    return [functools.reduce(lambda count, extent: ["mul", count, extent], temporary["shape"] or [1])]


def _expressions_of(step: Json) -> list[Json]:
    """Those that the host evaluates when it reaches the step. A launch's arguments come later, if it is not empty."""
    return [*step.get("global", []), *(step[key] for key in ("value", "begin", "end", "if", "assert") if key in step)]


@dataclass(frozen=True)
class Kernel:
    name: str
    """Its name inside TVM."""
    source: str
    arg_types: list[str]
    dimensions: int
    offsets: dict[int, bool]
    """The arguments whose offsets follow the others, each with whether it may have any alignment."""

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

    def __init__(self, plan: Json, sources: dict[str, str], name: str, function: Node) -> None:
        """`function` has the plan's parameters, perhaps under other names. The kernels are named after `name`."""
        # TVM keeps nothing between calls, so each call repeats the set-up.
        self._plan = plan = plan | {"steps": [*plan.get("setup", []), *plan["steps"]]}
        self._function = function
        self._variables = {variable["name"]: variable for variable in plan["params"] + plan["temporaries"]}
        self._values: dict[str, Node] = {}
        for variable in self._variables.values():
            self._check_memory(variable)
        self._offsets: dict[str, Node] = {}
        """In bytes, for the parameters that may be views."""
        self._layout_checks: list[Node] = []
        self._bind_parameters()
        self.kernels: dict[str, Kernel] = {}
        """By their names in the plan."""
        launches = list(launches_in(plan["steps"]))
        for launch in launches:
            old = launch["kernel"]
            if old in self.kernels:
                continue
            new = kernel_prefix(name) + "_kernel" + (f"_{len(self.kernels)}" if self.kernels else "")
            source = re.sub(rf"\b{old}(?=\s*\()", new, sources[old])
            self.kernels[old] = self._kernel(new, source, [other for other in launches if other["kernel"] == old])

    def replacement(self) -> Node:
        """The function, with a body that carries out the plan."""
        steps = self._plan["steps"]
        for step in steps:
            if "let" in step:
                self._values[step["let"]] = self._evaluate(step["value"])
        scopes = [self._allocate(temporary) for temporary in self._plan["temporaries"]]
        sizes = [size for temporary in self._plan["temporaries"] for size in _extents_of(temporary)]
        body = functools.reduce(lambda body, scope: scope(body), reversed(scopes), self._run(steps))
        return self._function.with_body(sequence([*self._layout_checks, *self._require_values(sizes), body]))

    def _kernel(self, name: str, source: str, launches: list[Json]) -> Kernel:
        views = sorted({at for each in launches for at, arg in enumerate(each["args"]) if str(arg) in self._offsets})
        source, is_scalar = add_offsets(source, views) if views else (source, [])
        arg_types = [self._type_of(arg) for arg in launches[0]["args"]] + ["int64"] * len(views)
        dimensions = max(len(each["global"]) for each in launches)
        return Kernel(name, source, arg_types, dimensions, dict(zip(views, is_scalar, strict=True)))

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

    def _bind_parameters(self) -> None:
        buffers = {}
        for declared, param in zip(self._plan["params"], self._function.params, strict=True):
            if (buffer := _release.buffer_of(self._function, param)) is None:
                # TVM may have narrowed a size since the form that was compiled.
                self._values[declared["name"]] = param.astype(declared["dtype"])
                continue
            buffers[declared["name"]] = buffer
            self._values[declared["name"]] = buffer.data
            for size, extent in zip(declared["shape"], buffer.shape, strict=False):
                if isinstance(size, str):
                    self._values.setdefault(size, extent)
        # The front end reads an offset or a stride that nothing else defines as that of a compact tensor.
        stated = [*self._function.params, *(extent for buffer in buffers.values() for extent in buffer.shape)]

        def is_free(value: Node) -> bool:
            return isinstance(value, tir.Var) and not any(value.same_as(each) for each in stated)

        for name, buffer in buffers.items():
            if is_free(buffer.elem_offset):
                self._offsets[name] = buffer.elem_offset.astype("int64") * _release.element_bytes(buffer)
            compact = int64(1)
            for extent, stride in reversed(list(zip(buffer.shape, buffer.strides, strict=False))):
                if is_free(stride):
                    holds = tir.any(extent <= 1, tir.EQ(stride.astype("int64"), compact))
                    self._layout_checks.append(_release.assertion(holds, f"`{name}` must be compact"))
                compact = compact * extent.astype("int64")

    def _evaluate(self, expr: Json) -> Node:
        return evaluate(expr, self._values)

    def _require_values(self, exprs: list[Json]) -> list[Node]:
        """The assertion, if one is needed, that the expressions neither overflow nor divide by zero."""
        if not any(isinstance(expr, list) for expr in exprs):
            return []
        return [_release.assertion(has_value(exprs, self._values), "arithmetic on sizes has no 64-bit value")]

    def _allocate(self, temporary: Json) -> _release.Scope:
        name, dtype = temporary["name"], temporary["dtype"]
        extents = [self._evaluate(extent) for extent in _extents_of(temporary)]
        if temporary["memory"] == "buffer":
            self._values[name], scope = _release.allocate_buffer(name, "int8" if dtype == "bool" else dtype, *extents)
        else:
            self._values[name], scope = _release.allocate_image(name, temporary.get("texel", dtype), extents)
        return scope

    def _run(self, steps: list[Json]) -> Node:
        statements = []
        for step in steps:
            statements += self._require_values(_expressions_of(step))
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
                statements.append(tir.IfThenElse(truth(self._evaluate(step["if"])), *branches))
            elif "assert" in step:
                statements.append(_release.assertion(truth(self._evaluate(step["assert"])), step["message"]))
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
        checks = self._require_values(
            [*launch["local"], *(arg.get("value") for arg in launch["args"] if isinstance(arg, dict))]
        )
        for items, group in zip(launch["global"] + padding, launch["local"] + padding, strict=True):
            if isinstance(items, int) and isinstance(group, int) and (group <= 0 or items % group != 0):
                raise PutBackError(f"`{launch['kernel']}` has {items} work-items, which are no whole groups of {group}")
            if not isinstance(items, int) or not isinstance(group, int):
                is_whole = ["and", ["gt", group, 0], ["eq", ["floormod", items, group], 0]]
                checks.append(
                    _release.assertion(truth(self._evaluate(is_whole)), "a launch is no whole number of groups")
                )
            extents += [self._evaluate(["floordiv", items, group]), self._evaluate(group)]
        offsets: list[Node] = [self._offsets.get(launch["args"][at], int64(0)) for at in kernel.offsets]
        for offset, (at, takes_any) in zip(offsets, kernel.offsets.items(), strict=True):
            if not takes_any:
                message = f"the offset of `{launch['args'][at]}` must be a multiple of {TENSOR_ALIGNMENT} bytes"
                checks.append(_release.assertion(tir.EQ(offset % TENSOR_ALIGNMENT, int64(0)), message))
        call = tir.Evaluate(tir.call_packed(kernel.name, *map(self._argument, launch["args"]), *offsets, *extents))
        call = sequence([*checks, call])
        # For an extent of zero a plan launches nothing, and TVM one group.
        for items in launch["global"]:
            if not isinstance(items, int) or items <= 0:
                call = tir.IfThenElse(tir.GT(self._evaluate(items), int64(0)), call, None)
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
