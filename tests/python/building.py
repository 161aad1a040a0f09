"""Small builds of TVM's, and calling what they give through `stand_in`."""

import runpy
from pathlib import Path

import numpy as np
import tvm
import tvm.rpc
from numpy.lib.stride_tricks import sliding_window_view

from programs import counting

ROOT = Path(__file__).parents[2]
SAMPLE = runpy.run_path(str(ROOT / "samples/round_trip/model.py"))


def tensor(array):
    return tvm.runtime.tensor(array, tvm.opencl())


def call(function, *arguments):
    """Gives the arguments afterwards."""
    values = [tensor(each) if isinstance(each, np.ndarray) else each for each in arguments]
    function(*values)
    return [each.numpy() for each in values if hasattr(each, "numpy")]


def edit(path, old, new):
    text = path.read_text()
    assert old in text, text
    path.write_text(text.replace(old, new))


def build_difference(size=32, names=("a", "b"), host="llvm", adds_groups=False):
    """`difference(first, second, out)`, in groups of 8. With `adds_groups`, their number is added to it."""
    extent = tvm.tirx.Var(size, "int32") if isinstance(size, str) else size
    first, second = (tvm.te.placeholder((extent,), name=name) for name in names)
    bias = ((extent + 7) // 8).astype("float32") if adds_groups else 0
    out = tvm.te.compute((extent,), lambda i: first[i] - second[i] + bias, name="out")
    function = tvm.te.create_prim_func([first, second, out]).with_attr("global_symbol", "difference")
    schedule = tvm.s_tir.Schedule(function)
    groups, items = schedule.split(*schedule.get_loops(schedule.get_sblock("out")), [None, 8])
    schedule.bind(groups, "blockIdx.x")
    schedule.bind(items, "threadIdx.x")
    return tvm.tirx.build(schedule.mod, tvm.target.Target("opencl", host=host))


def subtract(library, size=32):
    return call(library["difference"], counting(size) * 3, counting(size), np.zeros(size, np.float32))[2]


def run_model(library):
    """What the model gives, and what its pooling sees before the ReLU."""
    random = np.random.default_rng(0)
    image, filters = (random.uniform(-1, 1, shape).astype(np.float32) for shape in ((1, 8, 14, 14), (16, 8, 3, 3)))
    windows = sliding_window_view(np.pad(image, ((0, 0), (0, 0), (1, 1), (1, 1))), (3, 3), (2, 3))
    pooled = np.einsum("nchwij,ocij->nohw", windows, filters).reshape(1, 16, 7, 2, 7, 2).max((3, 5))
    machine = tvm.relax.VirtualMachine(library, [tvm.opencl()] * 3)
    return machine["main"](tensor(image), tensor(filters)).numpy(), pooled


def build_on_textures():
    """By TVM's pipeline for textures, which in some releases lacks the final passes that its caller expects."""
    passes = tvm.tirx.get_default_tir_pipeline(tvm.target.Target("qcom/adreno-opencl"))
    if not isinstance(passes, tuple):
        passes = (passes, *tvm.tirx.get_tir_pipeline("default")[1:])
    tvm.tirx.register_tir_pipeline("textures", lambda: passes)
    return SAMPLE["build"]("qcom/adreno-opencl-texture", tir_pipeline="textures")
