"""A stand-in for TVM's OpenCL runtime, which no wheel of TVM has. It shows what a library computes, and not how fast.

TVM's own host code and virtual machine run unchanged. Device memory is host memory, the exported library's OpenCL
module is read from its bytes, and each launch that the host code makes runs on a real OpenCL device through tir2cl.
It needs TVM 0.25 or later, and Linux.
"""

import ctypes
import io
import json
import math
import struct
import tempfile
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tvm
import tvm_ffi
from numpy.typing import NDArray

from .. import _native
from .._device import DeviceLike
from .._jobs import wait
from .._module import Function, load
from ._instrument import definition_in
from ._release import Node

Item = TypeVar("Item")
_LIBC = ctypes.CDLL(None)
_LIBC.malloc_usable_size.argtypes = [ctypes.c_void_p]
_LIBC.malloc_usable_size.restype = ctypes.c_size_t
_TVMS_ALLOCATE_TENSOR = tvm.get_global_func("vm.builtin.alloc_tensor")
_TYPE_CODES = ("int", "uint", "float", "handle")

images: dict[int, NDArray[Any]] = {}
"""The texels of each image, as layers x height x width x 4, by its address."""
launches: deque[tuple[str, list[int], list[int]]] = deque(maxlen=10_000)
"""The kernel, global size and local size of the latest launches."""


@dataclass
class Kernel:
    name: str
    types: list[str]
    """Of its arguments."""
    tags: list[str]
    """Of the extents that follow them."""
    _functions: dict[str, Function] = field(default_factory=dict, compare=False)

    def launch(self, source: str, device: DeviceLike, *values: Any) -> None:
        extents = dict(zip(self.tags, values[len(self.types) :], strict=True))
        local = [extents.get(f"threadIdx.{axis}", 1) for axis in "xyz"]
        total = [extents.get(f"blockIdx.{axis}", 1) * items for axis, items in zip("xyz", local, strict=True)]
        launches.append((self.name, total, local))
        # Sizes and scalars are parameters of the plan, so that one plan serves for many launches.
        arguments: dict[str, Any] = {f"total_{axis}": items for axis, items in zip("xyz", total, strict=True)}
        params = {name: _scalar(name, "int64") for name in arguments}
        names: dict[int, str] = {}
        args: list[Any] = []
        declarations = definition_in(source)[1].split(",")
        for at, (dtype, value, declaration) in enumerate(zip(self.types, values, declarations, strict=False)):
            name = f"arg{at}"
            if dtype != "handle64":
                params[name], arguments[name] = _scalar(name, dtype), value
                args.append({"dtype": dtype, "value": name})
                continue
            args.append(name := names.setdefault(value.value, name))
            if name not in params:
                params[name], arguments[name] = _memory(name, value.value, "image2d" in declaration)
            if not declaration.startswith(("__globalconst", "__read_only")):
                params[name]["access"] = "read_write"
        step = {"kernel": self.name, "args": args, "global": list(params)[:3], "local": local}
        function = {"name": "launch", "params": list(params.values()), "temporaries": [], "steps": [step]}
        self._load(source, json.dumps({"format": 1, "functions": [function]}), device)(*arguments.values())

    def _load(self, source: str, plan: str, device: DeviceLike) -> Function:
        if plan not in self._functions:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "f.cl").write_text(f"// Function: {self.name}\n{source}")
                Path(folder, "f.plan.json").write_text(plan)
                self._functions[plan] = load(Path(folder, "f.cl"), device=device).function
        return self._functions[plan]


def _scalar(name: str, dtype: str) -> dict[str, Any]:
    return {"name": name, "dtype": dtype, "shape": [], "memory": "scalar"}


def _memory(name: str, address: int, is_image: bool) -> tuple[dict[str, Any], NDArray[Any]]:
    """A plan's description of the memory, and an array that shares it."""
    param: dict[str, Any] = {"name": name, "access": "read"}
    if is_image:
        texels = images[address]
        kind = {"memory": "image2d_array", "image": texels.shape[2::-1]}
        return param | kind | {"dtype": str(texels.dtype), "shape": texels.shape}, texels
    return param | {"memory": "buffer", "dtype": "uint8", "shape": [f"{name}_bytes"]}, _bytes_at(address)


def _bytes_at(address: int) -> NDArray[Any]:
    return np.ctypeslib.as_array((ctypes.c_uint8 * _LIBC.malloc_usable_size(address)).from_address(address))


def read_module(data: bytes) -> tuple[list[Kernel], str]:
    """The kernels of a serialised OpenCL module, and its source."""
    stream = io.BytesIO(data)

    def take(layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, stream.read(struct.calcsize(layout)))

    def text() -> str:
        return stream.read(*take("<Q")).decode()

    def many(read: Callable[[], Item]) -> list[Item]:
        return [read() for _ in range(*take("<Q"))]

    def kernel() -> Kernel:
        name, _, types, tags, _ = text(), text(), many(lambda: take("<BBH")), many(text), many(lambda: take("<i"))
        return Kernel(name, [f"{_TYPE_CODES[code]}{bits}" for code, bits, _ in types], tags)

    if (kind := text()) != "cl":
        raise ValueError(f"the module holds `{kind}`, and not OpenCL source")
    return many(kernel), text()


def _load_module(device: DeviceLike, data: bytes) -> Node:
    kernels, source = read_module(bytes(data))
    sources = dict(_native.split_kernels(source))
    if sources.keys() != {kernel.name for kernel in kernels}:
        raise ValueError("the module's source and its list of kernels disagree")
    for kernel in kernels:
        tvm.register_global_func(kernel.name, partial(kernel.launch, sources[kernel.name], device), override=True)
    # It has no kernels, so the host code goes on to look for them among the global functions.
    return tvm_ffi.system_lib("no such prefix")


def _allocate_image(*arguments: Any) -> ctypes.c_void_p:
    """As a pool would: larger than was asked for, and full of what was there before."""
    rank, shape, texel_bits = arguments[-3:]
    width, height, layers = (ctypes.c_int64 * rank).from_address(shape.value)
    texels = np.full((layers, height + 2, width + 2, 4), np.nan, f"float{texel_bits // 4}")
    images[texels.ctypes.data] = texels
    return ctypes.c_void_p(texels.ctypes.data)


def _free_image(*arguments: Any) -> int:
    del images[arguments[-1].value]
    return 0


@cache
def _image_extents(shape: tuple[int, ...], dtype: str, scope: str) -> tuple[int, ...]:
    """Layers, height and width, as our front end lays out such a parameter."""
    text = f'@T.prim_func(s_tir=True)\ndef f(A: T.Buffer({shape}, "{dtype}", scope="{scope}")):\n'
    text += '    T.launch_thread("threadIdx.x", 1)\n    T.evaluate(0)\n'
    plan = json.loads(wait(_native.signatures(_native.Source("<texture>", text))))
    return tuple(reversed(plan["functions"][0]["params"][0]["image"]))


def as_texture(tensor: Node, scope: str) -> Node:
    """Lets kernels take the tensor as an image, as if it were in a scope such as `global.texture`."""
    images.pop(address := _address_of(tensor), None)
    if "texture" in scope:
        shape, dtype = tuple(map(int, tensor.shape)), np.dtype(str(tensor.dtype))
        data = _bytes_at(address)[: math.prod(shape) * dtype.itemsize]
        images[address] = data.view(dtype).reshape(*_image_extents(shape, str(dtype), scope), 4)
    return tensor


def _allocate_tensor(*arguments: Any) -> Node:
    return as_texture(_TVMS_ALLOCATE_TENSOR(*arguments[:4]), *arguments[4:] or ["global"])


def _to_device(tensor: Node, kind: int, index: int, scope: str = "global") -> Node:
    return as_texture(tensor.copyto(tvm.device(kind, index)), scope)


def install(device: DeviceLike = None) -> None:
    """From now on `tvm.opencl()` works, and a library that is loaded runs its kernels on `device`."""
    for name, function in {
        "device_api.opencl": tvm.get_global_func("device_api.cpu"),
        "device_api.opencl.alloc_nd": _allocate_image,
        "device_api.opencl.free_nd": _free_image,
        "vm.builtin.alloc_tensor": _allocate_tensor,
        "vm.builtin.to_device": _to_device,
        "ffi.Module.load_from_bytes.opencl": partial(_load_module, device),
    }.items():
        tvm.register_global_func(name, function, override=True)


def _address_of(tensor: Node) -> int:
    """The first field of its DLTensor."""
    open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    capsule = tensor.__dlpack__()
    return int(open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")[0])
