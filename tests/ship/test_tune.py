"""`tune`, its records, and what it does when it is stopped or its device dies."""

import json
import os
import signal
from pathlib import Path

import numpy as np

from harness import Case, wait_until

# Strided reads in groups of two, which any device does badly.
SLOW = """
@T.prim_func
def product(A: T.Buffer((96, 256), "float32"), B: T.Buffer((256, 96), "float32"), C: T.Buffer((96, 96), "float32")):
    group = T.launch_thread("blockIdx.x", 4608)
    item = T.launch_thread("threadIdx.x", 2)
    C[group % 96, group // 96 * 2 + item] = T.float32(0)
    for k in range(256):
        C[group % 96, group // 96 * 2 + item] += A[group % 96, k] * B[k, group // 96 * 2 + item]
"""
CLIPPED = """
@T.prim_func
def take(A: T.Buffer(("n", 8)), I: T.Buffer(("n",), "int32"), B: T.Buffer(("n", 8))):
    n = T.int32()
    i = T.launch_thread("blockIdx.x", n)
    for j in range(8):
        B[i, j] = A[T.min(T.max(I[i], 0), n - 1), j]
"""
# One column is clamped, at a bound that random inputs never reach.
CLAMPED = (
    SLOW
    + """\
    if group // 96 * 2 + item == 41:
        C[group % 96, 41] = T.min(C[group % 96, 41], T.float32(100))
"""
)
TWO_KERNELS = """
@T.prim_func
def both(A: T.Buffer((4096,), "float32"), B: T.Buffer((4096,), "float32"), C: T.Buffer((4096,), "float32")):
    with T.launch_thread("blockIdx.x", 4096) as i:
        B[i] = A[i] * 2.0
    with T.launch_thread("blockIdx.x", 4096) as i:
        C[i] = A[i] + 1.0
"""
SYMBOLIC = """
@T.prim_func
def twice(x: T.handle):
    n = T.int32()
    X = T.match_buffer(x, (n,))
    i = T.launch_thread("blockIdx.x", n)
    X[i] = X[i] * 2.0
"""


def children(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    try:
        return [int(pid) for task in tasks for pid in task.read_text().split()]
    except OSError:  # A thread ended meanwhile.
        return []


class Tune(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "f.tir").write_text(SLOW)

    def write_record(self, **changes):
        """Gives a record whose winner is recognisable, whatever the timing was."""
        (self.folder / "r").unlink(missing_ok=True)
        self.tune("--trials=1")
        record = self.last_record()
        record |= {"tir": SLOW.replace("item", "recorded"), **changes}
        (self.folder / "r").write_text(json.dumps(record) + "\n")

    def test_the_result_is_right_as_opencl_and_as_tir(self):
        output = self.call("tune", "f.tir", "--trials=4", "--budget=100", "-o", "t.cl", "--tir=t.tir", "--json")
        [result] = json.loads(output)["functions"]
        self.assertEqual((result["tried"], result["wrong"], result["failed"]), (4, 0, 0))
        for tuned in ("t.cl", "t.tir"):
            self.assertRegex(self.call("diff", "f.tir", tuned, "--time=0"), "identical|within rounding")

    def test_a_sum_of_halves_that_adds_in_float32_passes_the_exact_test(self):
        vector = SLOW.replace("96, 256", "1, 256").replace("96, 96", "1, 96").replace("4608", "48")
        vector = vector.replace("group % 96", "0").replace("group // 96", "group").replace("float32", "float16")
        (self.folder / "f.tir").write_text(vector)
        self.assertIn('"float32", scope="local"', self.call("f.tir", "-O3", "--dump-ir=scheduled"))
        self.assertIn("0 wrong", self.call("tune", "f.tir", "--trials=1", "--budget=100", "-o", "t.cl"))

    def test_records_are_reused_until_the_function_is_edited(self):
        self.write_record()
        with (self.folder / "r").open("a") as records:
            records.write('{"tir2cl_record": 1, "function": "cut o')
        self.assertIn("(recorded)", self.call("tune", "f.tir", "--trials=1", "--records=r"))
        self.assertIn("int recorded", self.call("f.tir", "--records=r"))
        (self.folder / "f.tir").write_text(SLOW.replace("range(256)", "range(255)"))
        output = self.call("f.tir", "--records=r")
        self.assertIn("no record matches", output)
        self.assertNotIn("int recorded", output)

    def tune(self, *words):
        return json.loads(self.call("tune", "f.tir", "--records=r", "--json", *words))["functions"][0]

    def last_record(self):
        return json.loads((self.folder / "r").read_text().splitlines()[-1])

    def test_a_clamp_that_random_inputs_never_reach_is_kept(self):
        (self.folder / "f.tir").write_text(CLAMPED)
        self.assertIn("0 wrong", self.call("tune", "f.tir", "--trials=2", "--budget=100", "-o", "t.cl"))
        for name, shape in (("A", (96, 256)), ("B", (256, 96))):
            np.save(self.folder / f"{name}.npy", np.ones(shape, np.float32))
        self.call("run", "t.cl", "--in=A=A.npy", "--in=B=B.npy", "--out=C=C.npy")
        np.testing.assert_array_equal(np.load(self.folder / "C.npy")[0], np.where(np.arange(96) == 41, 100, 256))

    def test_a_loaded_index_that_is_clamped_to_a_size_passes_the_exact_test(self):
        (self.folder / "f.tir").write_text(CLIPPED)
        result = self.tune("--trials=2", "--budget=100")
        self.assertEqual((result["raised"], result["wrong"]), (1, 0))

    def test_a_winner_that_was_never_proved_is_tested_before_use(self):
        self.write_record(proved=False)
        self.assertIn("int recorded", self.call("f.tir", "--records=r"))
        self.write_record(proved=False, key="of a release that printed the function in another way")
        self.assertIn("int recorded", self.call("f.tir", "--records=r"))
        self.write_record(proved=False, tir=CLAMPED.replace("item", "recorded"))
        self.assertNotIn("int recorded", self.call("f.tir", "--records=r"))

    def kernel_records(self):
        lines = (self.folder / "r").read_text().splitlines()
        return [record for record in map(json.loads, filter(None, lines)) if "kernel" in record]

    def test_a_search_goes_on_where_it_stopped(self):
        self.tune("--trials=2", "--budget=100")
        self.assertTrue(self.tune("--trials=2", "--budget=100")["recorded"])
        self.assertEqual(self.tune("--trials=3", "--budget=100")["tried"], 1)
        first, second = (record["measured"] for record in self.kernel_records())
        self.assertEqual((second[:2], len(second)), (first, 3))

    def test_an_edit_to_one_kernel_costs_only_that_kernel(self):
        (self.folder / "f.tir").write_text(TWO_KERNELS)
        result = self.tune("--trials=2", "--budget=100")
        self.assertEqual((result["kernels"], result["raised"]), (2, 2))
        before = self.kernel_records()
        (self.folder / "r").write_text("".join(json.dumps(record | {"complete": True}) + "\n" for record in before))
        (self.folder / "f.tir").write_text(TWO_KERNELS.replace("+ 1.0", "+ 3.0"))
        self.assertEqual(self.tune("--trials=2", "--budget=100")["tried"], 1)
        [added] = self.kernel_records()[2:]
        self.assertNotIn(added["kernel"], [record["kernel"] for record in before])

    def test_a_damaged_schedule_in_a_record_is_passed_over(self):
        self.tune("--trials=1", "--budget=100")
        [record] = self.kernel_records()
        record["measured"] = [[text, [0.001]] for text in ("bind 99 4", "tile 0 -3", "split 0 2", "fuse 0 0", "x")]
        (self.folder / "r").write_text(json.dumps(record) + "\n")
        result = self.tune("--trials=1", "--budget=100")
        self.assertEqual((result["tried"], result["wrong"], result["failed"]), (1, 0, 0))

    def test_a_symbolic_size_is_timed_at_two_values_and_the_winner_suits_all(self):
        (self.folder / "f.tir").write_text(SYMBOLIC)
        self.tune("--trials=2", "--budget=100", "-o", "t.cl")
        self.assertEqual(len(self.kernel_records()[0]["measured"][0][1]), 2)
        for size in (1, 130):
            np.save(self.folder / "x.npy", np.arange(size, dtype=np.float32))
            self.call("run", "t.cl", "--in=0=x.npy", "--out=0=y.npy")
            np.testing.assert_array_equal(np.load(self.folder / "y.npy"), 2 * np.arange(size))

    def test_a_record_knows_its_sizes_and_its_target(self):
        (self.folder / "f.tir").write_text(SYMBOLIC)
        self.assertEqual(self.tune("--trials=1", "--size=n=64")["sizes"], {"n": 64})
        self.assertTrue(self.tune("--trials=1", "--size=n=64")["recorded"])
        self.assertFalse(self.tune("--trials=1", "--size=n=640")["recorded"])
        self.assertFalse(self.tune("--trials=1", "--size=n=64", "--target=adreno-610")["recorded"])

    def test_a_power_cut_costs_no_whole_record(self):
        self.write_record()
        whole = (self.folder / "r").read_bytes()
        (self.folder / "r").write_bytes(b"\xef\xbb\xbf" + whole + whole[:30] + bytes(99) + whole[200:] + bytes(512))
        self.assertIn("int recorded", self.call("f.tir", "--records=r"))

    def test_the_budget_holds_for_the_interpreter(self):
        (self.folder / "f.tir").write_text(SLOW.replace("k in range(256)", "_, k in T.grid(10000000, 256)"))
        self.assertIn("out of time", self.call("tune", "f.tir", "--budget=0.1", "-o", "t.cl"))

    def test_a_record_of_another_driver_is_not_used_on_this_one(self):
        self.write_record(driver="older")
        self.assertIn("no record matches", self.call("run", "f.tir", "--records=r"))

    def test_a_newer_format_or_another_file_is_refused_and_kept(self):
        for text, message in (('{"tir2cl_record": 3}\n', "this record has format 3"), ("notes\n", "line 1: this is")):
            (self.folder / "r").write_text(text)
            self.assertIn(message, self.call("tune", "f.tir", "--records=r", status=1))
            self.assertEqual((self.folder / "r").read_text(), text)

    def test_a_function_without_a_defined_result_is_refused(self):
        (self.folder / "f.tir").write_text(SLOW.replace("= T.float32(0)", "= T.float32(0)\n    C[0, 0] = A[0, item]"))
        self.assertIn("f.tir:", self.call("tune", "f.tir", "-o", "t.cl", status=1))
        self.assertFalse((self.folder / "t.cl").exists())

    def test_a_later_failure_keeps_what_was_finished(self):
        racy = SLOW.replace("product", "racy").replace("= T.float32(0)", "= T.float32(0)\n    C[0, 0] = A[0, item]")
        (self.folder / "f.tir").write_text(SLOW + racy)
        self.assertIn("race", self.call("tune", "f.tir", "--trials=1", "-o", "t.cl", status=1))
        self.assertRegex(self.call("diff", "f.tir", "t.cl", "--function=product", "--time=0"), "identical|within")

    def test_records_that_cannot_be_written_do_not_cost_the_winner(self):
        (self.folder / "drive").mkdir()
        process = self.start("tune", "f.tir", "--trials=4", "--budget=100", "--records=drive/r", "-o", "t.cl")
        wait_until(lambda: children(process))
        (self.folder / "drive").rename(self.folder / "unplugged")
        self.assertIn("cannot write", self.finish(process, 1))
        self.assertRegex(self.call("diff", "f.tir", "t.cl", "--time=0"), "identical|within")

    def test_a_crash_costs_one_candidate_and_an_interrupt_keeps_the_best(self):
        process = self.start("tune", "f.tir", "--budget=1000", "--jobs=2", "-o", "t.cl", "--json")
        first = wait_until(lambda: children(process))[0]
        [second] = wait_until(lambda: set(children(process)) - {first})
        os.kill(second, signal.SIGKILL)
        wait_until(lambda: set(children(process)) - {first, second})
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=120)
        self.assertEqual(process.returncode, 0, errors)
        self.assertIn("interrupted", errors)
        self.assertLessEqual(json.loads(output)["functions"][0]["failed"], 1)
        self.assertRegex(self.call("diff", "f.tir", "t.cl", "--time=0"), "identical|within rounding")
