"""Keeping instruments in force inside a PassContext that the build opens itself, as MLC-LLM's does.

TVM asks only the innermost context for its instruments. So while one of ours is entered by `with`, entering any context
enters in its place a copy that has ours added.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import tvm

from ._release import Node

_Context = tvm.transform.PassContext
_enter, _exit = _Context.__enter__, _Context.__exit__


class _Thread(threading.local):
    def __init__(self) -> None:
        self.instruments: list[Node] = []
        self.copies: list[Node] = []


_thread = _Thread()
_users: list[Node] = []
"""The instruments of all threads."""


def _enter_copy(context: Node) -> None:
    present = list(context.instruments)
    copy = _Context(
        opt_level=int(context.opt_level),
        required_pass=list(context.required_pass),
        disabled_pass=list(context.disabled_pass),
        instruments=present + [each for each in _thread.instruments if not any(map(each.same_as, present))],
        config=dict(context.config.items()),
    )
    _enter(copy)
    _thread.copies.append(copy)


def _enter_with_ours(context: Node) -> Node:
    if not _thread.instruments:
        return _enter(context)
    _enter_copy(context)
    return _thread.copies[-1]


def _exit_with_ours(context: Node, *error: object) -> None:
    _exit(_thread.copies.pop() if _thread.instruments else context, *error)


@contextmanager
def in_force(instrument: Node) -> Iterator[None]:
    """Adds the instrument to the current context, and to all that are entered inside."""
    _users.append(instrument)
    _thread.instruments.append(instrument)
    _Context.__enter__, _Context.__exit__ = _enter_with_ours, _exit_with_ours
    try:
        with _Context.current():
            yield
    finally:
        _thread.instruments.pop()
        _users.pop()
        if not _users:
            _Context.__enter__, _Context.__exit__ = _enter, _exit
