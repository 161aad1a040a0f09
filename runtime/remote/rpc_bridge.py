"""Leases a device from TVM's RPC tracker, and serves it on standard input and output as a runner would.

tir2cl holds this text, and starts it with `python -c`:

    count HOST PORT KEY
    serve HOST PORT KEY PATIENCE SECONDS SETTINGS LIBRARY...

`count` prints how many servers are free. `serve` waits up to PATIENCE seconds for one, has it load the first LIBRARY
that suits its machine, and then passes each request to runner_library.cpp, which may take SECONDS over it.
"""

import contextlib
import os
import re
import socket
import struct
import sys
import time
from typing import Any, BinaryIO

START, REQUEST, COLLECT = range(3)

# A shell's status for a process that was aborted.
CRASHED = 134

# Most requests and replies fit this, and then need no tensor of their own.
SMALL_BYTES = 4096

# A server that has just ended a session takes a moment to register again.
ABSENCE_SECONDS = 10


class RefusalError(Exception):
    """Why there is no device, in words for the user."""


class Runner:
    """The runner's library, loaded on a server."""

    def __init__(self, session: Any, libraries: list[str], seconds: int) -> None:
        import tvm

        is_old = tuple(map(int, re.findall(r"\d+", tvm.__version__)[:2])) < (0, 21)
        self._empty = tvm.nd.empty if hasattr(tvm, "nd") else tvm.runtime.empty
        self._session, self._seconds = session, seconds
        self._module = self._load(libraries)
        self._exchange = self._module["tir2cl_packed_exchange" if is_old else "tir2cl_exchange"]
        self._small = self._allocate(SMALL_BYTES)

    def _load(self, libraries: list[str]) -> Any:
        """A server does not say what machine it is, but it loads only a library that was built for it."""
        notes = ""
        for library in libraries:
            self._session.upload(library)
            try:
                return self._session.load_module(os.path.basename(library))
            except RuntimeError as error:
                notes += f"\nnote: {last_line(error)}"
        raise RefusalError(
            f"the server loads no runner that is here{notes}\nhelp: docs/remotes.md says how to build one"
        )

    def _allocate(self, size: int) -> Any:
        return self._empty((size,), "uint8", self._session.cpu())

    def exchange(self, operation: int, message: bytes) -> bytes:
        import numpy as np

        buffer = self._small if len(message) <= SMALL_BYTES else self._allocate(len(message))
        buffer.copyfrom(np.frombuffer(message.ljust(SMALL_BYTES), np.uint8))
        size = self._exchange(operation, buffer, len(message), self._seconds)
        if size < 0:
            raise MemoryError("the server is out of memory")
        if size > buffer.shape[0] or size <= SMALL_BYTES < buffer.shape[0]:
            # This also spares us fetching a whole large buffer for the sake of a short reply.
            buffer = self._allocate(size) if size > SMALL_BYTES else self._small
            self._exchange(COLLECT, buffer, 0, self._seconds)
        return bytes(buffer.numpy()[:size]) if size > 0 else b""


def last_line(error: Exception) -> str:
    """TVM puts a backtrace before its messages."""
    return (str(error).strip().splitlines() or [type(error).__name__])[-1]


def connect(host: str, port: str) -> Any:
    try:
        from tvm import rpc
    except ImportError as error:
        raise RefusalError(
            f"`{sys.executable}` cannot import TVM: {error}\nhelp: set TIR2CL_PYTHON to the Python that your farm uses"
        ) from None
    # TVM's client would try a closed port again and again for a minute.
    socket.create_connection((host, int(port)), ABSENCE_SECONDS).close()
    return rpc.connect_tracker(host, int(port))


def wait_for_free(tracker: Any, key: str, patience: float) -> int:
    """How many servers are free, once one is or `patience` has run out. Refuses if no server has the key."""
    start = last_seen = time.monotonic()
    while True:
        summary, now = tracker.summary(), time.monotonic()
        free = int(summary["queue_info"].get(key, {}).get("free", 0))
        keys = sorted({server["key"].removeprefix("server:") for server in summary["server_info"]})
        if key in keys:
            last_seen = now
        elif key not in summary["queue_info"] or now - last_seen >= min(patience, ABSENCE_SECONDS):
            raise RefusalError(
                f"no server has the key `{key}`\nnote: the tracker's keys are {', '.join(keys) or 'none'}"
            )
        if free > 0 or now - start >= patience:
            return free
        time.sleep(0.1)


def registered(tracker: Any, key: str) -> set[str]:
    """The addresses of the servers that have the key, whether they are free or not."""
    return {str(server["addr"]) for server in tracker.summary()["server_info"] if server["key"] == f"server:{key}"}


def serve(tracker: Any, key: str, words: list[str], output: BinaryIO) -> None:
    patience, seconds, settings, *libraries = words
    if wait_for_free(tracker, key, float(patience)) == 0:
        raise RefusalError(f"no server with the key `{key}` became free in {patience} s")
    servers = registered(tracker, key)
    runner = Runner(tracker.request(key), libraries, int(seconds))
    output.write(runner.exchange(START, os.fsencode(settings)))
    output.flush()
    try:
        while header := sys.stdin.buffer.read(8):
            if reply := runner.exchange(REQUEST, sys.stdin.buffer.read(*struct.unpack("<Q", header))):
                output.write(struct.pack("<Q", len(reply)) + reply)
                output.flush()
    except (OSError, RuntimeError):
        # The client sees its input end, and names the request. A server that stays with the tracker has lost only its
        # session, as when the driver crashes, and the status tells the client so.
        time.sleep(0.5)
        with contextlib.suppress(OSError, RuntimeError):
            if servers <= registered(tracker, key):
                os._exit(CRASHED)
        os._exit(1)
    # TVM's destructors would talk to the server, and closing the socket ends the session as well.
    os._exit(0)


def main() -> None:
    # Whatever TVM prints must stay out of the protocol.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    command, host, port, key, *words = sys.argv[1:]
    try:
        tracker = connect(host, port)
        if command == "serve":
            serve(tracker, key, words, output)
        output.write(b"tir2cl-free %d\n" % wait_for_free(tracker, key, 1))
    except (RefusalError, OSError, RuntimeError, MemoryError) as error:
        reason = str(error) if isinstance(error, RefusalError) else last_line(error)
        output.write(b"tir2cl-refused %s\n" % reason.replace("\n", "\t").encode(errors="replace"))
    output.flush()


if __name__ == "__main__":
    main()
