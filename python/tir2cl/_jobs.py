"""Waiting for long native calls in a way that lets Ctrl-C and other threads through."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from . import _native

Result = TypeVar("Result")
Progress = Callable[[float], object]
"""Called on the caller's thread with the share of the work that is done, from 0 to 1."""

POLL_SECONDS = 0.05
# Work stops at its next step. One that waits for a hung driver is left behind, and ends with the driver's timeout.
GRACE_SECONDS = 2.0


def wait(job: _native.Job[Result], progress: Progress | None = None) -> Result:
    """Gives the job's result. Any exception on the way, such as KeyboardInterrupt, cancels the job."""
    reported = 0.0
    finished = False
    try:
        while not finished:
            finished = job.wait(POLL_SECONDS)
            if progress and job.progress() > reported:
                progress(reported := job.progress())
    except BaseException:
        job.cancel()
        job.wait(GRACE_SECONDS)
        raise
    return job.result()
