"""`tir2cl diff`."""

from itertools import takewhile

from programs import DENSE, RACE, ProgramCase

# As TVM's `get_source()` gives it: no plan, and arguments sorted by name.
TVM_SOURCE = """\
// Function: twice_kernel
__kernel void twice_kernel(__global float* restrict A, __global float* restrict Z) {
  A[get_group_id(0) * 8 + get_local_id(0)] = Z[get_group_id(0) * 8 + get_local_id(0)] * 2.0f;
}
"""
TWICE = """\
@T.prim_func
def twice(Z: T.Buffer((32,), "float32"), A: T.Buffer((32,), "float32")):
    bx = T.launch_thread("blockIdx.x", 4)
    tx = T.launch_thread("threadIdx.x", 8)
    A[bx * 8 + tx] = Z[bx * 8 + tx] + Z[bx * 8 + tx]
"""


class Diff(ProgramCase):
    def diff(self, new, *words, status=0):
        (result,) = self.results("diff", "dense.tir", self.write("new.tir", new), "--time=0", *words, status=status)
        return result

    def test_verdicts(self):
        backwards = DENSE.replace("scaled[k] * W[row * 1024 + k]", "scaled[1023 - k] * W[row * 1024 + 1023 - k]")
        for device in ("", "reference"):
            self.assertEqual(self.diff(DENSE.replace("total", "sum"), "--device", device)["verdict"], "identical")
            self.assertEqual(self.diff(backwards, "--device", device)["verdict"], "within rounding")
        result = self.diff(RACE, status=1)
        self.assertEqual((result["verdict"], result["new_diagnostics"][0]["line"]), ("undefined", 5))

    def test_a_dropped_term_shows_in_a_long_half_sum(self):
        result = self.diff(DENSE.replace("range(1024)", "range(1, 1024)"), status=1)
        self.assertEqual(result["verdict"], "different")
        self.assertEqual((result["proof"]["status"], result["proof"]["new_lines"]), ("differs", [9]))

    def test_sides_may_be_opencl(self):
        self.call("dense.tir", "-o", "good.cl")
        self.assertIn("identical", self.call("diff", "good.cl", "dense.tir", "--time=0"))
        bad = self.miscompile(DENSE, "range(1024)", "range(1, 1024)")
        self.assertIn("different", self.call("diff", "good.cl", bad, status=1))

    def test_tvm_source_is_launched_as_its_tir_says(self):
        words = ["diff", self.write("tvm.cl", TVM_SOURCE), self.write("twice.tir", TWICE), "--time=0.05"]
        self.assertIn("--launches-from", self.call(*words, status=1))
        (result,) = self.results(*words, "--launches-from=twice.tir")
        self.assertEqual(result["verdict"], "identical")
        self.assertLessEqual(result["speed"]["low"], result["speed"]["ratio"])
        self.assertLessEqual(result["speed"]["ratio"], result["speed"]["high"])

    def test_parameters_must_match(self):
        self.write("new.tir", DENSE.replace("(32,)", "(64,)"))
        self.assertIn("`Y` was float16[32] and is now float16[64]", self.call("diff", "dense.tir", "new.tir", status=1))

    def test_only_the_changed_functions_of_a_dump_run(self):
        self.write("old.tir", TWICE + DENSE)
        self.write("new.tir", TWICE.replace("] + Z", "] * Z") + "\n\n" + DENSE)
        results = self.results("diff", "old.tir", "new.tir", status=1)
        self.assertEqual([(result["function"], result["verdict"]) for result in results], [("twice", "different")])

    def test_watch_repeats_on_each_save_and_outlives_errors(self):
        process = self.start("diff", self.write("old.tir", TWICE), self.write("new.tir", TWICE), "--watch", "--time=0")

        def messages():
            return "".join(takewhile(lambda line: not line.startswith("Waiting"), process.stderr))

        messages()
        self.write("new.tir", TWICE.replace("] + Z", "] + Q"))
        self.assertRegex(messages(), r"new.tir:5:\d+: error")
        self.write("new.tir", TWICE.replace("] + Z", "] *  Z"))
        messages()
        process.terminate()
        self.assertRegex(process.communicate()[0], r"(?s)twice: identical.*twice: different")
