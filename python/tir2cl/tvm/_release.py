"""All that differs between TVM's releases. Nothing else in this package asks which one is installed."""

import importlib
import re
from collections.abc import Callable
from typing import Any

import tvm

Node = Any
"""An object of TVM's."""

VERSION = tuple(int(part) for part in re.findall(r"\d+", tvm.__version__)[:2])
IMAGE_KIND = "image2d_array" if VERSION >= (0, 23) else "image2d"
POOLS_IMAGES = VERSION < (0, 20)
"""Whether a temporary image may be larger than was asked for."""

_IS_TIRX = hasattr(tvm, "tirx")
_PREFIX = "tirx" if _IS_TIRX else "tir"
tir: Any = getattr(tvm, _PREFIX)
_string = getattr(tir, "StringImm", None) or tvm.ir.StringImm
_OPENCL_DEVICE_TYPE = 4


def get_callback(name: str) -> Callable[..., Any] | None:
    found: Callable[..., Any] | None = tvm.get_global_func(name, allow_missing=True)
    return found


def set_callback(name: str, function: Callable[..., Any] | None) -> None:
    """Replaces one of TVM's global functions, or removes it."""
    if hasattr(tvm, "register_global_func"):
        register, registry = tvm.register_global_func, "tvm_ffi"
    else:
        register, registry = tvm.register_func, "tvm._ffi.registry" if VERSION < (0, 21) else "tvm.ffi.registry"
    if function is None:
        importlib.import_module(registry).remove_global_func(name)
    else:
        register(name, function, override=True)


def attribute(function: Node, key: str) -> Node:
    """None where it is not set."""
    return function.attrs[key] if function.attrs is not None and key in function.attrs else None


def buffer_of(function: Node, param: Node) -> Node:
    """The buffer that a parameter stands for, or None for a scalar."""
    if hasattr(tir, "is_buffer_var"):
        return param if tir.is_buffer_var(param) else None
    return function.buffer_map[param] if param in function.buffer_map else None  # noqa: SIM401 - old maps have no get


def name_of(variable: Node) -> str:
    return str(getattr(variable, "name", None) or variable.name_hint)


def _dtype_of(value: Node) -> str:
    return str((value if hasattr(value, "dtype") else value.ty).dtype)


def lanes_of(value: Node) -> int:
    return int(_dtype_of(value).partition("x")[2] or 1)


def element_bytes(buffer: Node) -> int:
    dtype = tvm.DataType(_dtype_of(buffer))
    return int((dtype.bits * dtype.lanes + 7) // 8)


def callee_of(node: Node) -> str:
    """The name of the operator that a node of TIR or Relax calls, or an empty string."""
    return str(node.op.name) if isinstance(getattr(node, "op", None), tvm.ir.Op) else ""


def calls_in(statement: Node) -> list[Node]:
    calls: list[Node] = []
    if hasattr(tir, "stmt_functor"):
        tir.stmt_functor.post_order_visit(statement, calls.append)
    else:
        importlib.import_module("tvm_ffi").structural_walk(statement, (tvm.ir.Call, calls.append))
    return [node for node in calls if callee_of(node)]


def shape_of(tensor: Node) -> list[Node]:
    """The extents of a Relax value, or none if they are not known."""
    shape = getattr(getattr(tensor, "struct_info", None) or tensor.ty, "shape", None)
    return list(getattr(shape, "values", []))


def pointer(name: str, dtype: str, scope: str = "global") -> Node:
    return tir.Var(name, tvm.ir.PointerType(tvm.ir.PrimType(dtype), scope))


def sequence(statements: list[Node]) -> Node:
    flat = [part for each in statements for part in (each.seq if isinstance(each, tir.SeqStmt) else [each])]
    return tir.SeqStmt(flat) if len(flat) > 1 else flat[0] if flat else tir.Evaluate(tir.const(0, "int32"))


Scope = Callable[[Node], Node]
"""Puts a declaration around a body, or in `tirx` before it."""


def allocate_buffer(name: str, dtype: str, elements: Node) -> tuple[Node, Scope]:
    """The pointer to a temporary buffer on the device, and its declaration."""
    if _IS_TIRX:
        buffer = tir.decl_buffer([elements], dtype, name, scope="global")
        return buffer.data, lambda body: sequence([tir.AllocBuffer(buffer), body])
    data = pointer(name, dtype)
    return data, lambda body: tir.Allocate(data, dtype, [elements], tir.const(True, "bool"), body)


def allocate_image(name: str, channel: str, extents: list[Node]) -> tuple[Node, Scope]:
    """The same for an RGBA image of `channel`."""
    scope, bits = _string("global.texture"), 16 if channel == "float16" else 32
    data = pointer(name, channel, scope.value)
    layout = [scope, tir.const(len(extents), "int64"), tir.tvm_stack_make_shape(*extents)]
    if IMAGE_KIND == "image2d_array":
        layout.append(tir.const(4 * bits, "int64"))
    if not _IS_TIRX:
        call = tir.call_intrin("handle", "tir.nd_mem_alloc_with_scope", *layout)
        return data, lambda body: tir.LetStmt(data, call, body)
    # These releases cannot build that intrinsic, so we make the calls that it stands for. The id of the device is not
    # known this early, but the devices of a platform share their memory objects.
    device, float_code = [_OPENCL_DEVICE_TYPE, 0], 2
    arguments = tir.call_packed("device_api.opencl.alloc_nd", *device, float_code, bits, *layout).args
    call = tir.call_intrin(data.ty if VERSION >= (0, 26) else "handle", "tirx.tvm_call_packed", *arguments)
    free = tir.Evaluate(tir.call_packed("device_api.opencl.free_nd", *device, scope, data))
    return data, lambda body: sequence([tir.Bind(data, call), body, free])


def assertion(condition: Node, message: str) -> Node:
    if _IS_TIRX:
        # The class of this name passes its arguments on in the wrong order.
        return tvm.get_global_func("tirx.AssertStmt")(condition, _string("ValueError"), [_string(message)], None)
    return tir.AssertStmt(condition, _string(message), sequence([]))


def launch_attributes(tags: list[str]) -> dict[str, Node]:
    """What tells TVM's runtime the meaning of the extents that follow a kernel's arguments."""
    attributes: dict[str, Node] = {f"{_PREFIX}.kernel_launch_params": tags}
    if VERSION < (0, 13):
        attributes["tir.device_thread_axis"] = [tvm.te.thread_axis(tag) for tag in tags]
    return attributes


def build(module: Node, target: Node) -> Node:
    """A runtime module from PrimFuncs."""
    return (tir.build if hasattr(tir, "build") else tvm.build)(module, target=target)


def default_host() -> str:
    return "llvm" if tvm.runtime.enabled("llvm") else "c"


def without_host(target: Node) -> Node:
    return tvm.target.Target({key: value for key, value in target.export().items() if key != "host"})
