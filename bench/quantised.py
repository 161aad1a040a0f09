#!/usr/bin/env python3
"""Checks and times quantised products of several layouts, widths and sizes.

`write` needs TVM. It prints each product twice: as dlight schedules it for an Adreno, and for a desktop GPU.
`time` needs only NumPy. It compiles the first of those anew, holds the result to float64 at several numbers of tokens,
and times it against the faster of TVM's two schedules, both compiled at -O1.
"""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

TIMED_TOKENS = 500
CHECKED_TOKENS = (1, 2, 17, 500, 2049)
CHECKED_COLUMNS = 256


@dataclass(frozen=True)
class Product:
    layout: str
    bits: int
    group: int
    depth: int
    columns: int
    is_prefill: bool
    has_zeros: bool = False

    @property
    def name(self) -> str:
        kind = f"{self.layout}-q{self.bits}g{self.group}{'z' if self.has_zeros else ''}"
        return f"{'prefill' if self.is_prefill else 'decode'}-{kind}-{self.depth}x{self.columns}"

    @property
    def fields(self) -> int:
        return 32 // self.bits

    @property
    def groups(self) -> int:
        return -(-self.depth // self.group)

    def stored(self, column: Any, position: Any) -> tuple[Any, Any]:
        """Puts two indices, or two extents, in the order of the layout."""
        return (column, position) if self.layout == "NK" else (position, column)


PRODUCTS = [
    Product(layout, bits, group, depth, columns, is_prefill, has_zeros)
    for is_prefill in (False, True)
    for layout, bits, group, depth, columns, has_zeros in [
        ("KN", 4, 32, 1536, 2048, False),
        ("KN", 4, 32, 1536, 17920, False),
        ("KN", 4, 32, 8960, 1536, False),
        ("NK", 4, 32, 896, 9728, False),
        ("NK", 4, 128, 4096, 4096, True),
        ("NK", 8, 32, 2048, 4096, False),
        ("NK", 3, 40, 4096, 4096, False),
        ("KN", 3, 40, 2560, 5120, False),
    ]
]


def unscheduled(product: Product) -> Any:
    import tvm
    from tvm import te

    def wide(*extents: Any) -> list[Any]:
        return [tvm.tirx.const(extent, "int64") if isinstance(extent, int) else extent for extent in extents]

    words = product.groups * product.group // product.fields
    packed = te.placeholder(wide(*product.stored(product.columns, words)), "uint32", name="packed")
    scales = te.placeholder(wide(*product.stored(product.columns, product.groups)), "float16", name="scales")
    zeros = te.placeholder(scales.shape, "float16", name="zeros")
    tokens = tvm.tirx.Var("tokens", "int64") if product.is_prefill else 1
    rows = te.placeholder(wide(1, tokens, product.depth), "float16", name="rows")

    def decode(i: Any, j: Any) -> Any:
        n, k = product.stored(i, j)
        word = packed[product.stored(n, k // product.fields)]
        field = word >> (k % product.fields * product.bits).astype("uint32")
        field &= tvm.tirx.const(2**product.bits - 1, "uint32")
        group = product.stored(n, k // product.group)
        zero = zeros[group] if product.has_zeros else tvm.tirx.const(2 ** (product.bits - 1) - 1, "float16")
        return (field.astype("float16") - zero) * scales[group]

    weights = te.compute(wide(*product.stored(product.columns, product.depth)), decode, name="dequantize")
    k = te.reduce_axis(wide(0, product.depth), "k")
    result = te.compute(
        wide(1, tokens, product.columns),
        lambda b, m, n: te.sum(rows[b, m, k] * weights[product.stored(n, k)], axis=k),
        name="result",
    )
    return te.create_prim_func([packed, scales, *[zeros] * product.has_zeros, rows, result])


def write(folder: Path) -> None:
    import tvm
    from tvm.s_tir import dlight

    phone = {"kind": "llvm", "mtriple": "aarch64-linux-android"}
    targets = {
        "adreno": tvm.target.Target("qcom/adreno-opencl", host=phone),
        "desktop": tvm.target.Target({"kind": "opencl", "max_num_threads": 256, "max_shared_memory_per_block": 49152}),
    }
    rules = dlight.gpu.Matmul(), dlight.gpu.GEMV(), dlight.gpu.Reduction(), dlight.gpu.Fallback()
    folder.mkdir(parents=True, exist_ok=True)
    for product in PRODUCTS:
        for kind, target in targets.items():
            with target:
                module = dlight.ApplyDefaultSchedule(*rules)(tvm.IRModule({"main": unscheduled(product)}))
            (folder / f"{product.name}.{kind}.tir").write_text(module["main"].script())


def make_weights(product: Product, work: Path) -> tuple[list[str], Any]:
    """Saves the weights, and gives the flags that name them and the float64 values of their last columns."""
    random = np.random.default_rng(0)
    shape = product.columns, product.groups
    tensors: dict[str, Any] = {
        "packed": random.integers(0, 2**32, (shape[0], shape[1] * product.group // product.fields), np.uint32),
        "scales": (random.uniform(0.03, 0.3, shape) / 2**product.bits).astype(np.float16),
        "zeros": np.full(shape, 2 ** (product.bits - 1) - 1, np.float16),
    }
    if product.has_zeros:
        tensors["zeros"] += random.integers(-2, 3, shape).astype(np.float16)
    packed, scales, zeros = (tensor[-CHECKED_COLUMNS:] for tensor in tensors.values())
    k = np.arange(product.depth)
    fields = packed[:, k // product.fields] >> (k % product.fields * product.bits) & 2**product.bits - 1
    weights = (fields - zeros[:, k // product.group].astype(np.float64)) * scales[:, k // product.group]
    flags = []
    for name in list(tensors)[: 2 + product.has_zeros]:
        np.save(
            work / f"{name}.npy", np.ascontiguousarray(tensors[name] if product.layout == "NK" else tensors[name].T)
        )
        flags += ["--in", f"{name}={work / name}.npy"]
    return flags, weights


class Race:
    """One product, compiled three times: ours first, and then TVM's two schedules."""

    def __init__(self, product: Product, options: argparse.Namespace, work: Path) -> None:
        self.product, self.options, self.work = product, options, work / product.name
        self.work.mkdir()
        self.weight_flags, self.weights = make_weights(product, self.work)
        self.sources = [self.work / f"{name}.cl" for name in ("ours", "adreno", "desktop")]

    def call(self, *words: object) -> str:
        command = [self.options.tir2cl, *map(str, words), "--device", self.options.device]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def inputs(self, tokens: int) -> tuple[list[str], Any]:
        rows = np.random.default_rng(tokens).uniform(-1, 1, (1, tokens, self.product.depth)).astype(np.float16)
        np.save(self.work / "rows.npy", rows)
        return [*self.weight_flags, "--in", f"rows={self.work}/rows.npy"], rows

    def compile(self) -> None:
        texts = [self.options.folder / f"{self.product.name}.{kind}.tir" for kind in ("adreno", "adreno", "desktop")]
        for source, text, flags in zip(self.sources, texts, (self.options.flags, "", ""), strict=True):
            self.call(*shlex.split(flags), text, "-o", source)

    def error(self, source: Path, tokens: int) -> float:
        """The root mean square of the error, beside that of the values."""
        flags, rows = self.inputs(tokens)
        self.call("run", source, *flags, "--out", f"result={self.work}/result.npy")
        expected = rows.astype(np.float64) @ self.weights.T
        actual = np.load(self.work / "result.npy")[..., -CHECKED_COLUMNS:]
        return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))

    def errors(self) -> str:
        counts = CHECKED_TOKENS if self.product.is_prefill else (1,)
        ours = " ".join(f"{self.error(self.sources[0], tokens):.1e}" for tokens in counts)
        return f"error {ours}, TVM's {self.error(self.sources[1], counts[len(counts) // 2]):.1e}"

    def microseconds(self, source: Path) -> float:
        flags, _ = self.inputs(TIMED_TOKENS if self.product.is_prefill else 1)
        return float(
            json.loads(self.call("bench", source, *flags, "--json", "--time=0.05", "--warmup=0.02"))["functions"][0][
                "us"
            ]["median"]
        )


def time(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor() as pool:
        races = [Race(product, options, Path(work)) for product in PRODUCTS if options.only in product.name]
        list((map if "tune" in options.flags else pool.map)(Race.compile, races))
        for race, errors in zip(races, list(pool.map(Race.errors, races)), strict=True):
            ours, *theirs = map(race.microseconds, race.sources)
            times = f"{min(theirs):8.1f} us {ours:8.1f} us {min(theirs) / ours:5.2f}x"
            print(f"{race.product.name:32}{times}  {errors}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["write", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tir2cl", default="build/bin/tir2cl")
    parser.add_argument("--device", default="")
    parser.add_argument("--flags", default="-O3", help="such as `tune --budget 10`")
    parser.add_argument("--only", default="", help="a part of the names of the products to time")
    options = parser.parse_args()
    if options.action == "write":
        write(options.folder)
    else:
        time(options)


if __name__ == "__main__":
    main()
