"""Putting kernels into a build, and making sure that they arrive."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._module import Module
from . import _release
from ._errors import PutBackError
from ._host import PLACEHOLDER, Host, Kernel
from ._instrument import Instrument
from ._release import Node


@contextmanager
def blaming(origin: object) -> Iterator[None]:
    """Has a PutBackError say which file it is about."""
    try:
        yield
    except PutBackError as error:
        raise PutBackError(f"cannot put `{origin}` into TVM: {error}") from None


def check_stored(module: Module) -> None:
    """A `.cl` file does not say whether it was compiled for TVM's images."""
    temporaries = (each for function in module.plan["functions"] for each in function["temporaries"])
    if _release.POOLS_IMAGES and any(each["memory"] != "buffer" for each in temporaries):
        raise PutBackError(
            "its kernels may rely on the size of a temporary image, and this TVM hands out larger ones\n"
            "help: give the TIR in place of the .cl file; `tir2cl tune --tir` writes it for a tuned function"
        )


class Graft(Instrument):
    def __init__(self) -> None:
        super().__init__()
        self._placeholders: list[tuple[Kernel, Node]] = []
        self._awaited: dict[str, Kernel] = {}

    def graft(self, function: Node, name: str, module: Module, chosen: str | None = None) -> Node:
        """Gives a PrimFunc like `function`, which does the work of `module[chosen]`, or of its only function."""
        plan = module.plan
        if plan.get("build_options"):
            raise PutBackError(f"TVM builds kernels with no options, and these need `{plan['build_options']}`")
        chosen = chosen or module.function.name
        host = Host(next(each for each in plan["functions"] if each["name"] == chosen), module.kernels, name, function)
        replacement = host.replacement()
        for kernel in host.kernels.values():
            self._placeholders.append((kernel, _release.attribute(function, "target")))
            self._awaited[kernel.name] = kernel
        return replacement

    def on_start(self) -> None:
        self._placeholders.clear()
        self._awaited.clear()

    def on_split(self, module: Node) -> None:
        taken = {variable.name_hint for variable in module.get_global_vars()}
        for kernel, target in self._placeholders:
            if kernel.name in taken:
                raise PutBackError(f"the build has another function called `{kernel.name}`")
            taken.add(kernel.name)
            module[kernel.name] = kernel.placeholder(_release.without_host(target))
        self._placeholders.clear()

    def on_kernel(self, name: str, source: str) -> str:
        return self._awaited.pop(name).source if name in self._awaited and PLACEHOLDER in source else source

    def on_finish(self) -> None:
        if self._awaited:
            raise PutBackError(
                f"TVM did not ask for the kernel `{min(self._awaited)}`\n"
                "help: finish the build inside the context, and register any OpenCL post-processing before entering it"
            )
