"""A plan's integer expressions, as expressions of TVM's.

A plan computes in 64 bits, and an overflow or a division by zero is an error. In TVM's host code an overflow would go
unnoticed, so each expression comes with a condition for the host to assert.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

from ._errors import PutBackError
from ._release import Node, tir

Json = Any

# Overflow is found by repeating an operation in float64, since TVM's simplifier takes integers not to overflow, and
# would remove an exact test. The limit leaves room for float64's rounding.
LIMIT = 2.0**63 - 2.0**13


def int64(value: int) -> Node:
    return tir.const(value, "int64")


def truth(value: Node) -> Node:
    return tir.NE(value, int64(0))


def _number(condition: Node) -> Node:
    return tir.Select(condition, int64(1), int64(0))


def _ceil_log2(value: Node) -> Node:
    return tir.if_then_else(value > 1, int64(64) - tir.clz(value - 1).astype("int64"), int64(0))


def _nonzero(divisor: Node) -> Node:
    """TVM may move a division above the assertion that guards it, where a zero would end the process."""
    return tir.if_then_else(truth(divisor), divisor, int64(1))


def _real(value: Node) -> Node:
    return value.astype("float64")


def _fits(value: Node) -> Node:
    return tir.abs(value) < tir.const(LIMIT, "float64")


def _divides(a: Node, b: Node) -> Node:
    return tir.all(truth(b), tir.any(tir.NE(b, int64(-1)), _fits(_real(a))))


def _shifts(count: Node, most: int) -> Node:
    return tir.all(count >= 0, count <= most)


OPERATORS: dict[str, Callable[..., Node]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": lambda a, b: tir.floordiv(a, _nonzero(b)),
    "floormod": lambda a, b: tir.floormod(a, _nonzero(b)),
    "div": lambda a, b: tir.truncdiv(a, _nonzero(b)),
    "mod": lambda a, b: tir.truncmod(a, _nonzero(b)),
    "min": tir.Min,
    "max": tir.Max,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "bitand": operator.and_,
    "bitor": operator.or_,
    "bitxor": operator.xor,
    "eq": lambda a, b: _number(tir.EQ(a, b)),
    "ne": lambda a, b: _number(tir.NE(a, b)),
    "lt": lambda a, b: _number(tir.LT(a, b)),
    "le": lambda a, b: _number(tir.LE(a, b)),
    "gt": lambda a, b: _number(tir.GT(a, b)),
    "ge": lambda a, b: _number(tir.GE(a, b)),
    "not": lambda a: _number(tir.EQ(a, int64(0))),
    "and": lambda a, b: tir.if_then_else(truth(a), _number(truth(b)), int64(0)),
    "or": lambda a, b: tir.if_then_else(truth(a), int64(1), _number(truth(b))),
    "select": lambda condition, a, b: tir.if_then_else(truth(condition), a, b),
    "ceil_log2": _ceil_log2,
}


def evaluate(expr: Json, values: dict[str, Node]) -> Node:
    """One of a plan's expressions as an `int64` of TVM's."""
    if isinstance(expr, int):
        return int64(expr)
    if isinstance(expr, list):
        return OPERATORS[expr[0]](*(evaluate(operand, values) for operand in expr[1:]))
    if expr not in values:
        raise PutBackError(f"no argument gives TVM the size `{expr}`")
    return values[expr].astype("int64")


# For each operator that can fail, whether it has a value for these operands.
DOMAINS: dict[str, Callable[[Node, Node], Node]] = {
    "add": lambda a, b: _fits(_real(a) + _real(b)),
    "sub": lambda a, b: _fits(_real(a) - _real(b)),
    "mul": lambda a, b: _fits(_real(a) * _real(b)),
    "shl": lambda a, b: tir.all(_shifts(b, 62), _fits(_real(a) * _real(int64(1) << (b & 63)))),
    "shr": lambda a, b: _shifts(b, 63),
    **dict.fromkeys(("floordiv", "floormod", "div", "mod"), _divides),
}


def has_value(exprs: list[Json], values: dict[str, Node]) -> Node:
    """Whether all of the expressions can be evaluated."""
    conditions = [_has_value(expr, values) for expr in exprs if isinstance(expr, list)]
    return functools.reduce(_both, conditions, tir.const(True, "bool"))


def _both(first: Node, second: Node) -> Node:
    return tir.if_then_else(first, second, tir.const(False, "bool"))


def _has_value(expr: list[Json], values: dict[str, Node]) -> Node:
    name, *operands = expr
    if name in ("and", "or", "select"):
        if_true, if_false = {"and": (operands[1:], []), "or": ([], operands[1:])}.get(
            name, (operands[1:2], operands[2:])
        )
        taken = tir.if_then_else(
            truth(evaluate(operands[0], values)), has_value(if_true, values), has_value(if_false, values)
        )
        return _both(has_value(operands[:1], values), taken)
    if name not in DOMAINS:
        return has_value(operands, values)
    return _both(has_value(operands, values), DOMAINS[name](*(evaluate(operand, values) for operand in operands)))
