"""Waiting for long native calls in a way that lets Ctrl-C and other threads through."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from . import _native

Result = TypeVar("Result")
Progress = Callable[[float], object]
"""Called on the caller's thread with the share of the work that is done, from 0 to 1."""

POLL_SECONDS = 0.05
# Work stops at its next step. One that waits for a hung driver is left behind, and ends with the driver's timeout.
GRACE_SECONDS = 2.0
EXIT_SECONDS = 5.0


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


def call_aside(work: Callable[[], None]) -> None:
    """Waits for work that cannot be cancelled, in a way that Ctrl-C ends. The work then goes on by itself."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except Exception as error:  # noqa: BLE001 - raised on the caller's thread
            outcome.set_exception(error)

    # An executor's thread would keep Python from exiting while a kernel hangs.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        outcome.result()
    except KeyboardInterrupt:
        # A driver may crash if the process ends in the middle of a build.
        atexit.register(thread.join, EXIT_SECONDS)
        raise
