"""Edits to printed TIR, for mutations.py. Some are built to hide from random inputs, and some are harmless."""

from __future__ import annotations

import ast
import math
import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Edit:
    node: ast.expr
    replacement: str
    value: float | None = None
    """A magnitude that the data has to reach for the edit to act."""
    sizes: dict[str, int] = field(default_factory=dict)
    """Sizes at which it acts."""


def source(node: ast.AST) -> str:
    return f"({ast.unparse(node)})"


def called(node: ast.AST) -> str:
    """The name of a `T.*` call, or nothing."""
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""


def float_literal(node: ast.AST) -> float | None:
    if isinstance(node, ast.Call) and called(node) == "Broadcast":
        return float_literal(node.args[0])
    if isinstance(node, ast.Call) and called(node) in ("float16", "float32") and node.args:
        value = ast.literal_eval(node.args[0])
        return None if isinstance(value, str) else float(value)
    return None


class Editor:
    """Each method gives the edits of one kind that the text has room for."""

    def __init__(self, text: str, sizes: list[str], rng: random.Random) -> None:
        self.text, self.sizes, self.rng = text, sizes, rng
        self.tree = ast.parse(text)
        self.stores = [
            (node.targets[0], node.value)
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript)
            if self.holds_floats(node.targets[0]) and float_literal(node.value) is None
        ]

    def apply(self, edit: Edit) -> str:
        lines, node = self.text.splitlines(keepends=True), edit.node
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = f"{line[: node.col_offset]}({edit.replacement}){line[node.end_col_offset :]}"
        return "".join(lines)

    def holds_floats(self, element: ast.Subscript) -> bool:
        declared = re.search(
            rf"\b{re.escape(ast.unparse(element.value))}(?::| =) T\.(.*?)(?:, \w+: |$)", self.text, re.MULTILINE
        )
        return declared is not None and not re.search(r'"(u?int|bool)', declared.group(1))

    def values(self) -> Iterator[ast.expr]:
        """The float expressions that are stored, and their parts outside indices and conditions."""
        pending = [value for _, value in self.stores]
        while pending:
            yield (node := pending.pop())
            if isinstance(node, ast.BinOp):
                pending += [node.left, node.right]
            elif isinstance(node, ast.Call) and called(node) in ("max", "min", "exp", "sqrt", "tanh", "sigmoid", "log"):
                pending += node.args

    def magnitude(self) -> float:
        return float(f"{10 ** self.rng.uniform(1, 3.5):.3g}")

    def one_work_item(self) -> str:
        """A condition on the threads of the last kernel, most of which earlier kernels have too."""
        threads = dict(re.findall(r'(\w+) = T\.launch_thread\("\w+\.\w", (?:T\.int64\()?(\d+)', self.text))
        threads |= dict(re.findall(r"T\.launch_thread\((\w+), (?:T\.int64\()?(\d+)", self.text))
        threads |= dict(re.findall(r"for (\w+) in T\.thread_binding\((?:T\.int64\()?(\d+)", self.text))
        return " and ".join(f"{name} == {self.rng.randrange(int(extent))}" for name, extent in threads.items())

    def bounds(self) -> Iterator[Edit]:
        for _, value in self.stores:
            bound = self.magnitude()
            yield Edit(
                value, self.rng.choice([f"T.min({source(value)}, {bound})", f"T.max({source(value)}, {-bound})"]), bound
            )
        for node in self.values():
            if isinstance(node, ast.Call) and called(node) in ("max", "min") and float_literal(node.args[1]):
                yield Edit(node, source(node.args[0]), float_literal(node.args[1]))
            if isinstance(node, ast.BinOp) and 0 < (float_literal(node.right) or 0) < 1e-3:
                yield Edit(node, source(node.left), float_literal(node.right))

    def rare_branches(self) -> Iterator[Edit]:
        for node in self.values():
            if float_literal(node) is not None:
                continue
            value, at = source(node), self.magnitude() * self.rng.choice([1, -1])
            tests = [f"{value} / {at} > 1.0", f"T.abs({value} - {at}) < {abs(at) / 8}"]
            tests += [f"{value} == {at}", f"{value} == 0.0"] if isinstance(node, ast.Subscript) else []
            yield Edit(node, f"T.Select({self.rng.choice(tests)}, {value} * 0.5 + 1.0, {value})", at)

    def single_work_items(self) -> Iterator[Edit]:
        for _, node in self.stores:
            value, bound = source(node), self.magnitude()
            wrong = self.rng.choice([f"{value} * 1.0625", f"T.min({value}, {bound})", f"T.max({value}, {-bound})"])
            if condition := self.one_work_item():
                yield Edit(node, f"T.if_then_else({condition}, {wrong}, {value})", bound)

    def large_sizes(self) -> Iterator[Edit]:
        for size in self.sizes:
            for _, node in self.stores:
                limit, tile = self.rng.randrange(40, 1500), self.rng.choice([8, 16, 32, 64, 128])
                test, value = self.rng.choice(
                    [(f"{size} > {limit}", limit + 1), (f"{size} % {tile} == 0", tile), (f"{size} == 1", 1)]
                )
                yield Edit(node, f"T.if_then_else({test}, {source(node)} * 0.5, {source(node)})", sizes={size: value})

    def loop_ends(self) -> Iterator[Edit]:
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func) in ("range", "T.grid", "T.unroll") and node.args:
                yield Edit(node.args[-1], f"{source(node.args[-1])} - 1")

    def respellings(self) -> Iterator[Edit]:
        for node in self.values():
            for replacement in respelled(node):
                yield Edit(node, replacement)

    def reorderings(self) -> Iterator[Edit]:
        for node in self.values():
            for replacement in reordered(node):
                yield Edit(node, replacement)
        for loop in ast.walk(self.tree):
            if isinstance(loop, ast.For) and (edit := reversed_sum(loop)):
                yield edit


def reordered(node: ast.expr) -> Iterator[str]:
    """The same operations in another order."""
    if isinstance(node, ast.BinOp):
        left, right = source(node.left), source(node.right)
        if isinstance(node.op, ast.Add | ast.Mult):
            yield f"{right} {'+' if isinstance(node.op, ast.Add) else '*'} {left}"
        if isinstance(node.op, ast.Add) and isinstance(node.left, ast.BinOp) and isinstance(node.left.op, ast.Add):
            yield f"{source(node.left.left)} + ({source(node.left.right)} + {right})"
    elif isinstance(node, ast.Call) and called(node) in ("min", "max"):
        yield f"T.{called(node)}({source(node.args[1])}, {source(node.args[0])})"


def respelled(node: ast.expr) -> Iterator[str]:
    """Other operations, whose results differ at most in how they round."""
    if isinstance(node, ast.BinOp):
        left, right = source(node.left), source(node.right)
        if isinstance(node.op, ast.Sub):
            yield f"{left} + -1.0 * {right}"
        if isinstance(node.op, ast.Div):
            divisor = float_literal(node.right)
            yield f"{left} * {1 / divisor:.9g}" if divisor else f"{left} * (1.0 / {right})"
        if isinstance(node.op, ast.Mult) and 1e-3 < abs(factor := float_literal(node.right) or 0) < 1e3:
            yield f"{left} / {float(f'{1 / factor:.9g}')}"
    elif isinstance(node, ast.Call) and node.args:
        first, last = source(node.args[0]), source(node.args[-1])
        spellings = {
            "exp": f"T.exp2({first} * {math.log2(math.e)})",
            "log": f"T.log2({first}) * {math.log(2)}",
            "sigmoid": f"1.0 / (1.0 + T.exp(-1.0 * {first}))",
            "max": f"-1.0 * T.min(-1.0 * {first}, -1.0 * {last})",
            "min": f"T.Select({first} < {last}, {first}, {last})",
        }
        if called(node) in spellings:
            yield spellings[called(node)]


def reversed_sum(loop: ast.For) -> Edit | None:
    """For `for k in range(n): total[i] = total[i] + term`, takes the terms from the last to the first."""
    store = loop.body[0]
    if len(loop.body) > 1 or not isinstance(store, ast.Assign) or not isinstance(store.value, ast.BinOp):
        return None
    name, total, term = ast.unparse(loop.target), ast.unparse(store.targets[0]), ast.unparse(store.value.right)
    count = re.fullmatch(r"range\((\d+)\)", ast.unparse(loop.iter))
    is_sum = isinstance(store.value.op, ast.Add) and ast.unparse(store.value.left) == total
    if not count or not is_sum or re.search(rf"\b{name}\b", total) or total.split("[")[0] + "[" in term:
        return None
    return Edit(store.value.right, re.sub(rf"\b{name}\b", f"({int(count.group(1)) - 1} - {name})", term))


HIDING: dict[str, Callable[[Editor], Iterator[Edit]]] = {
    "bounds": Editor.bounds,
    "rare branches": Editor.rare_branches,
    "single work-items": Editor.single_work_items,
    "large sizes": Editor.large_sizes,
    "loop ends": Editor.loop_ends,
}
HARMLESS: dict[str, Callable[[Editor], Iterator[Edit]]] = {
    "reorderings": Editor.reorderings,
    "respellings": Editor.respellings,
}
