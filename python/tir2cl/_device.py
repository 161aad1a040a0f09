"""Choosing where kernels run."""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import _native
from ._errors import UsageError
from ._jobs import wait

DeviceInfo = _native.DeviceInfo


@dataclass(frozen=True)
class Device:
    """Says which device to use. Wherever one is taken, a string stands for its `name`."""

    name: str = ""
    """Selects the first device whose name holds this, in any letter case. Empty: a GPU, else any device."""
    remote: str = ""
    """`adb`, `adb:SERIAL`, `ssh:HOST` or `rpc://HOST:PORT/KEY`. Empty: this machine."""
    timeout: float = 300
    """The seconds that a driver in another process may take over one build or launch."""

    def __post_init__(self) -> None:
        if not self.timeout > 0:
            raise UsageError("`timeout` needs a positive number of seconds")


DeviceLike = Device | str | None
RUNNER = str(Path(_native.__file__).with_name("tir2cl-runner"))


def as_device(device: DeviceLike) -> Device:
    return device if isinstance(device, Device) else Device(device or "")


def is_reference(device: Device) -> bool:
    return device.name.lower() == "reference"


def options_of(device: Device, *, isolated: bool) -> _native.DeviceOptions:
    """In an isolated process a driver's crash or hang is a DeviceError, at the price of copying tensors to it."""
    if is_reference(device):
        raise UsageError("the reference interpreter serves only `check` and `diff`")
    runner = "" if device.remote else RUNNER
    return _native.DeviceOptions(device.name, device.remote, isolated, device.timeout, runner, sys.executable)


@cache
def open_shared(device: Device) -> _native.Device:
    """All modules share one context for each device."""
    return wait(_native.open_device(options_of(device, isolated=False)))


def devices(remote: str = "") -> list[DeviceInfo]:
    """Every OpenCL device of this machine, or of `remote`."""
    return wait(_native.list_devices(options_of(Device(remote=remote), isolated=True)))
