"""Compiles printed TVM TIR to OpenCL, and runs, checks and tunes it. `tir2cl.tvm` takes it from and back to TVM."""

from . import tvm
from ._device import Device, DeviceInfo, devices
from ._errors import CompileError, DeviceError, Diagnostic, Error, InputError, TirWarning, UsageError
from ._measure import bench, check, diff, tune
from ._module import CompiledModule, Function, Module, compile, load
from ._native import version as __version__
from ._results import BenchResult, CheckResult, DiffResult, TuneInterrupted, TuneResult

__all__ = [
    "BenchResult",
    "CheckResult",
    "CompileError",
    "CompiledModule",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Diagnostic",
    "DiffResult",
    "Error",
    "Function",
    "InputError",
    "Module",
    "TirWarning",
    "TuneInterrupted",
    "TuneResult",
    "UsageError",
    "__version__",
    "bench",
    "check",
    "compile",
    "devices",
    "diff",
    "load",
    "tune",
    "tvm",
]
