"""Puts our kernels into a TVM build, and takes TIR out of one. TVM is imported only when one of these is called."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._device import DeviceLike
from .._source import Options, PathLike, Tir
from ._errors import PutBackError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._dump import Dump
    from ._override import Override
    from ._replace import Optimize

__all__ = ["PutBackError", "dump", "load", "optimize", "override"]


def optimize(*, device: DeviceLike = None, **options: Unpack[Options]) -> Optimize:
    """Replaces every OpenCL function of a build with ours, from its unscheduled form where there is one.

    Use it in a `with` around the build, or give it to `PassContext(instruments=[...])`. `device` and `options` are
    those of `tir2cl.compile`, but `level` is 3 by default.
    """
    from ._replace import Optimize

    return Optimize.create(device, options)


def dump(folder: PathLike) -> Dump:
    """Writes each OpenCL function of a build to `folder`, as `NAME.tir` with TVM's own `NAME.cl` beside it.

    It is used as `optimize` is. A file that has been edited is never overwritten.
    """
    from ._dump import Dump

    return Dump.create(Path(folder))


def override(
    folder: PathLike, *, optimize: bool = False, device: DeviceLike = None, **options: Unpack[Options]
) -> Override:
    """Has a build use the files of a dump that have been edited.

    Any other function is replaced as by `optimize` if that is set, or if TVM's kernel for it is known to be wrong.
    `device` and `options` are those of `tir2cl.compile`. An edit that does not end up in the build raises PutBackError,
    at the latest when the context is left.
    """
    from ._override import Override

    return Override.create(Path(folder), optimize, device, options)


def load(path: Tir, *, host: Any = None, device: DeviceLike = None, **options: Unpack[Options]) -> Any:
    """A TVM runtime module with the functions of some TIR, or of a `.cl` file and its plan.

    Each is called with TVM's tensors, and launches our kernels. `host` is the TVM target that makes those calls; by
    default it is this machine. `device` and `options` are those of `tir2cl.compile`.
    """
    from ._load import load_module

    return load_module(path, host, device, options)
