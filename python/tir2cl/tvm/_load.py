"""Our kernels as a runtime module of TVM's."""

from typing import Any

import tvm

from .._device import DeviceLike
from .._errors import UsageError
from .._module import Module, compile_source, load
from .._source import Options, Tir, opencl_path, read
from . import _release
from ._forms import Forms
from ._graft import Graft, blaming, check_stored
from ._release import Node, tir
from ._sizes import evaluate


def _declare(name: str, params: list[dict[str, Any]]) -> Node:
    """A PrimFunc with a plan's parameters and no body, for which TVM will check the arguments."""
    values = {each["name"]: tir.Var(each["name"], each["dtype"]) for each in params if each["memory"] == "scalar"}
    sizes = {size: tir.Var(size, "int64") for each in params for size in each["shape"] if isinstance(size, str)}
    values = sizes | values

    def declare(param: dict[str, Any]) -> Node:
        if param["memory"] == "scalar":
            return values[param["name"]]
        return tir.decl_buffer([evaluate(extent, values) for extent in param["shape"]], param["dtype"], param["name"])

    return tir.PrimFunc([declare(param) for param in params], _release.sequence([])).with_attr("global_symbol", name)


class Loader(Graft):
    def __init__(self, module: Module) -> None:
        super().__init__()
        self._module = module

    def on_functions(self, functions: list[Forms]) -> dict[str, Node]:
        return {each.name: self.graft(each.lowered, each.name, self._module, each.name) for each in functions}


def load_module(path: Tir, host: Node, device: DeviceLike, options: Options) -> Node:
    stored = opencl_path(path)
    if stored and (options or device):
        raise UsageError("a .cl file has been compiled already, and takes no options")
    source = None if stored else read(path)
    module = compile_source(source, device, options, tvm_memory=True) if source else load(str(stored))
    with blaming(source.name if source else stored):
        if stored:
            check_stored(module)
        functions = {name: _declare(name, function.params) for name, function in module.items()}
        target = tvm.target.Target("opencl", host=host or _release.default_host())
        with tvm.transform.PassContext(instruments=[Loader.create(module)]):
            return _release.build(tvm.IRModule(functions), target)
