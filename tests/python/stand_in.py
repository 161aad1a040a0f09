"""A stand-in for TVM's OpenCL runtime, which no wheel of TVM has.

TVM's own host code and virtual machine run unchanged. Device memory is host memory, the exported library's OpenCL
module is read from its bytes, and each launch that the host code makes runs on a real OpenCL device through tir2cl.
"""

import ctypes
import io
import json
import struct
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import tvm
import tvm.rpc
import tvm_ffi

import tir2cl

LIBC = ctypes.CDLL(None)
LIBC.malloc_usable_size.argtypes = [ctypes.c_void_p]
LIBC.malloc_usable_size.restype = ctypes.c_size_t
TYPE_CODES = ("int", "uint", "float", "handle")

images = {}
"""The texels of each image, as layers x height x width x 4, by its address."""
launches = []
"""The kernel, global size and local size of each launch so far."""


def read_module(data):
    """The source of a serialised OpenCL module, and each kernel's argument types and launch tags."""
    stream = io.BytesIO(data)

    def take(layout):
        return struct.unpack(layout, stream.read(struct.calcsize(layout)))

    def text():
        return stream.read(*take("<Q")).decode()

    def many(read):
        return [read() for _ in range(*take("<Q"))]

    def kernel():
        name, _, types, tags, _ = text(), text(), many(lambda: take("<BBH")), many(text), many(lambda: take("<i"))
        return name, [f"{TYPE_CODES[code]}{bits}" for code, bits, _ in types], tags

    assert text() == "cl"
    return many(kernel), text()


def memory_at(address):
    """The plan's description of the memory, and an array that shares it."""
    if address in images:
        texels = images[address]
        return {"memory": "image2d_array", "image": texels.shape[2::-1]}, texels
    data = (ctypes.c_uint8 * LIBC.malloc_usable_size(address)).from_address(address)
    return {"memory": "buffer"}, np.ctypeslib.as_array(data)


def launch(source, name, types, tags, *values):
    extents = dict(zip(tags, values[len(types) :], strict=True))
    local = [extents.get(f"threadIdx.{axis}", 1) for axis in "xyz"]
    total = [extents.get(f"blockIdx.{axis}", 1) * items for axis, items in zip("xyz", local, strict=True)]
    launches.append((name, total, local))
    args, params, arrays = [], [], {}
    for dtype, value in zip(types, values, strict=False):
        if dtype != "handle64":
            args.append({"dtype": dtype, "value": value})
            continue
        args.append(f"at{value.value}")
        if args[-1] not in arrays:
            kind, array = memory_at(value.value)
            arrays[args[-1]] = array
            params.append({"name": args[-1], "dtype": str(array.dtype), "shape": array.shape, **kind})
    step = {"kernel": name, "args": args, "global": total, "local": local}
    plan = {"format": 1, "functions": [{"name": "launch", "params": params, "temporaries": [], "steps": [step]}]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "f.cl").write_text(source)
        Path(folder, "f.plan.json").write_text(json.dumps(plan))
        tir2cl.load(Path(folder, "f.cl"))(**arrays)


def load_module(data):
    kernels, source = read_module(bytes(data))
    assert source.count("// Function: ") == len(kernels)
    for kernel in kernels:
        tvm.register_global_func(kernel[0], partial(launch, source, *kernel), override=True)
    # It has no kernels, so the host code goes on to look for them among the global functions.
    return tvm_ffi.system_lib("no such prefix")


def allocate_image(_type, _id, _code, _bits, _scope, rank, shape, texel_bits):
    """As a pool would: larger than was asked for, and full of what was there before."""
    width, height, layers = (ctypes.c_int64 * rank).from_address(shape.value)
    texels = np.full((layers, height + 2, width + 2, 4), np.nan, f"float{texel_bits // 4}")
    images[texels.ctypes.data] = texels
    return ctypes.c_void_p(texels.ctypes.data)


def free_image(_type, _id, _scope, address):
    del images[address.value]
    return 0


def install():
    for name, function in {
        "device_api.opencl": tvm.get_global_func("device_api.cpu"),
        "device_api.opencl.alloc_nd": allocate_image,
        "device_api.opencl.free_nd": free_image,
        "ffi.Module.load_from_bytes.opencl": load_module,
    }.items():
        tvm.register_global_func(name, function, override=True)


def tensor(array):
    return tvm.runtime.tensor(array, tvm.opencl())


def address_of(tensor):
    """The first field of its DLTensor."""
    open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    capsule = tensor.__dlpack__()
    return open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")[0]


@contextmanager
def as_images(tensors, params):
    """Has those tensors be images that a plan's parameters say are."""
    for each, param in zip(tensors, params, strict=True):
        if "image" in param:
            address = address_of(each)
            texels = np.ctypeslib.as_array(
                ctypes.cast(address, ctypes.POINTER(ctypes.c_float)), [*param["image"][::-1], 4]
            )
            images[address] = texels
    yield
    images.clear()


def start_server():
    """An RPC server on the loopback interface, whose process has the stand-in too."""
    prepare = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import stand_in; stand_in.install()"
    return tvm.rpc.Server("127.0.0.1", server_init_callback=partial(exec, prepare, {}))
