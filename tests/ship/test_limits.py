"""Commands end with a message when memory or time runs out, and refuse a temporary that was never written."""

import subprocess
import unittest

import numpy as np

from harness import TIR2CL, Case

COPY = """
@T.prim_func
def f(a: T.handle, b: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    B = T.match_buffer(b, (n,), "float32")
    g = T.launch_thread("blockIdx.x", (n + 63) // 64)
    t = T.launch_thread("threadIdx.x", 64)
    if g * 64 + t < n:
        B[g * 64 + t] = A[g * 64 + t]
"""

SLOW = """
@T.prim_func
def f(A: T.Buffer((1,), "float32")):
    t = T.launch_thread("threadIdx.x", 1)
    for i, j in T.grid(2000000000, 2000000000):
        A[0] = A[0] * T.float32(0.5) + T.float32(1)
"""

THREAD = 'with T.launch_thread("threadIdx.x", 1) as t'

GROWING = f"""
@T.prim_func
def f(A: T.Buffer((1,), "int32"), n: T.int32):
    for i in range(400):
        B = T.decl_buffer(({{0}},), "int32")
        {THREAD}: B[{{0}} - 1] = i
        {THREAD}: A[0] = B[{{0}} - 1]
"""

SUM = """
@T.prim_func
def f(A: T.Buffer((4, 8), "float32"), B: T.Buffer((8,), "float32")):
    total = T.decl_buffer((8,), "float32")
    with T.launch_thread("threadIdx.x", 16) as i:
        for k in range(4):
            if i < 8:
                {}
    with T.launch_thread("threadIdx.x", 8) as i:
        B[i] = total[i]
"""


@unittest.skipIf(b"libasan" in subprocess.check_output(["ldd", TIR2CL]), "AddressSanitizer reserves terabytes")
class Memory(Case):
    def call_within(self, mebibytes, command, status=1):
        (self.folder / "f.tir").write_text(COPY)
        return self.call("-c", f'ulimit -v {mebibytes << 10}; exec "$0" {command}', TIR2CL, program="sh", status=status)

    def test_too_little_for_a_thread(self):
        for command in ("f.tir", "fmt f.tir", "host f.tir -o f.c"):
            self.assertIn("error: out of memory", self.call_within(120, command))

    def test_too_little_for_a_tensor(self):
        for command in ("run f.tir", "check f.tir", "diff f.tir f.tir"):
            output = self.call_within(1000, f"{command} --device=reference --size=n=1000000000")
            self.assertRegex(output, r"out of memory: 3814 MiB more are needed.*\n.*`ulimit -v` .* 1000 MiB")

    def test_too_little_for_many_small_tensors(self):
        parameters = ", ".join(f"A{i}: T.Buffer((250_000,))" for i in range(600))
        stores = "; ".join(f"A{i}[t] = 0" for i in range(600))
        (self.folder / "many.tir").write_text(f"@T.prim_func\ndef f({parameters}):\n {THREAD}: {stores}")
        output = self.call_within(600, "run many.tir --device=reference")
        self.assertRegex(output, r"out of memory: \d+ MiB more are needed")


class Plans(Case):
    def test_a_temporary_that_grows_in_a_host_loop_gives_a_plan_that_reads_back(self):
        for extent in "i + 1", "n * i + 1":
            (self.folder / "f.tir").write_text(GROWING.format(extent))
            self.call("f.tir", "-o", "f.cl")
            self.call("run", "f.cl", "--in=n=2", "--out=A=a.npy")
            self.assertEqual(np.load(self.folder / "a.npy"), [399])

    def test_a_plan_that_would_not_read_back_is_not_saved(self):
        depth = 140
        size = "(" * depth + "n" + " * 3 % 7)" * depth
        (self.folder / "f.tir").write_text(COPY.replace("(n + 63) // 64", size))
        self.assertIn("could not be read back", self.call("f.tir", "-o", "f.cl", status=1))
        self.assertFalse((self.folder / "f.cl").exists())


class Time(Case):
    def test_the_interpreter_keeps_to_the_timeout(self):
        (self.folder / "f.tir").write_text(SLOW)
        self.assertIn("--timeout", self.call("run", "f.tir", "--device=reference", "--timeout=0.2", status=3))


class Temporaries(Case):
    def test_a_read_before_every_write_is_refused(self):
        for statement in ("total[i] = total[i] + A[k, i]", "T.evaluate(T.atomic_add(T.address_of(total[i]), A[k, i]))"):
            (self.folder / "f.tir").write_text(SUM.format(statement))
            self.assertRegex(self.call("f.tir", status=1), "f.tir:8:.* `total` is read before anything is written")

    def test_a_read_that_waits_for_a_later_trip_is_right(self):
        np.save(self.folder / "a.npy", a := np.arange(32, dtype=np.float32).reshape(4, 8))
        indent = "\n" + 16 * " "
        for lines in (
            ["total[i] = T.if_then_else(k > 0, total[i], T.float32(0)) + A[k, i]"],
            ["if k > 0:", "    total[i] = total[i] + A[k, i]", "else:", "    total[i] = A[k, i]"],
        ):
            (self.folder / "f.tir").write_text(SUM.format(indent.join(lines)))
            self.call("run", "f.tir", "--in=A=a.npy", "--out=B=b.npy")
            np.testing.assert_array_equal(np.load(self.folder / "b.npy"), a.sum(axis=0))
