"""Exceptions and warnings. The native module raises these by name."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import TuneResult

Message = tuple[int, int, int, str, str]


@dataclass(frozen=True)
class Diagnostic:
    """One message about the TIR. Lines and columns count from 1, and line 0 means that there is no place."""

    severity: str
    """`error`, `warning` or `note`."""
    line: int
    column: int
    text: str
    help: str = ""


def diagnostics_of(messages: Iterable[Message]) -> tuple[Diagnostic, ...]:
    return tuple(Diagnostic(("error", "warning", "note")[message[0]], *message[1:]) for message in messages)


class Error(Exception):
    """The base of all that tir2cl raises."""

    result: "TuneResult | None" = None
    """From `tune`: the winners of the functions that were finished before the failure."""


class InputError(Error, ValueError):
    """A fault in a file or a value."""


class CompileError(InputError):
    """Faults in TIR. The message shows each as `file:line:column: error: text`, with its line."""

    def __init__(self, text: str, messages: Iterable[Message] = ()) -> None:
        super().__init__(text.rstrip("\n"))
        self.diagnostics = diagnostics_of(messages)


class UsageError(Error, ValueError):
    """A request that makes no sense whatever the files hold."""


class DeviceError(Error, RuntimeError):
    """A failure of a device, its driver or the connection to it."""


class TirWarning(UserWarning):
    """Something in the TIR, or in a dump of it, that is probably not what was meant."""
