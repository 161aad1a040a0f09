"""How `diff` finds an input that shows an edit, and lets harmless rewrites pass."""

import numpy as np

from programs import ProgramCase


def elementwise(value, dtype="float32", result=None):
    return f"""@T.prim_func
def f(X: T.Buffer((96,), "{dtype}"), gain: T.{dtype}, Y: T.Buffer((96,), "{result or dtype}")):
    group = T.launch_thread("blockIdx.x", 3)
    item = T.launch_thread("threadIdx.x", 32)
    i = group * 32 + item
    Y[i] = {value}
"""


def long_sum(term="X[i, k] * W[k]", result="total[0] * T.float16(0.03)"):
    return f"""@T.prim_func
def f(X: T.Buffer((48, 3000), "float16"), W: T.Buffer((3000,), "float16"), Y: T.Buffer((48,), "float16")):
    i = T.launch_thread("threadIdx.x", 48)
    total = T.decl_buffer((1,), "float16", scope="local")
    total[0] = T.float16(0)
    for k in range(3000):
        total[0] = total[0] + {term}
    Y[i] = {result}
"""


def prefix(bound="n"):
    return f"""@T.prim_func
def f(x: T.handle, y: T.handle):
    n = T.int32()
    X = T.match_buffer(x, (n,))
    Y = T.match_buffer(y, (1,))
    i = T.launch_thread("threadIdx.x", 1)
    Y[0] = T.float32(0)
    for k in range({bound}):
        Y[0] = Y[0] + X[k]
"""


# Its memory and its time grow as the square of its parameters.
PAIRS = """@T.prim_func
def f(x: T.handle, y: T.handle):
    n = T.int64()
    X = T.match_buffer(x, (n,))
    Y = T.match_buffer(y, (n,))
    pairs = T.decl_buffer((n * n,), "float32")
    with T.launch_thread("blockIdx.x", n) as i:
        for k in range(n):
            pairs[i * n + k] = X[i] * X[k]
    with T.launch_thread("blockIdx.x", n) as i:
        Y[i] = T.float32(0)
        for k in range(n):
            Y[i] = Y[i] + pairs[i * n + k] / 9000.0
"""


class Witness(ProgramCase):
    def diff(self, old, new, *words, status):
        files = self.write("old.tir", old), self.write("new.tir", new)
        return self.results("diff", *files, "--time=0", "--device=reference", *words, status=status)[0]

    def diff_kernels(self, old, new, status):
        for name, text in (("old", old), ("new", new)):
            self.call(self.write("side.tir", text), "-o", f"{name}.cl")
        return self.results("diff", "old.cl", "new.cl", "--time=0", status=status)[0]

    def test_edits_that_ordinary_inputs_miss(self):
        for old, new, *types in [
            ("T.min(X[i], 20.0)", "T.min(X[i], 20.5)"),
            ("X[i]", "T.if_then_else(i == 77 and X[i] == 3.25, 0.0, X[i])"),
            ("X[i]", "T.Select(X[i] == -18.3, 0.0, X[i])", "float16"),
            ("X[i] * gain", "T.Select(X[i] * gain == 10.9, 0.0, X[i] * gain)", "float16"),
            ("X[i]", "T.Select(X[i] * 3.0 + 1.0 == 100.0, 0.0, X[i])"),
            ("T.Select(T.isnan(X[i]), 0.0, X[i])", "X[i]"),
            ("T.floor(X[i])", 'T.Cast("float32", T.Cast("int32", T.floor(X[i])))'),
            ("T.Select(X[i] > 0.5, X[i], gain)", "T.Select(X[i] >= 0.5, X[i], gain)"),
            ("X[i] / (T.abs(X[i]) + 1e-20)", "X[i] / T.abs(X[i])"),
            ("T.tanh(X[i])", "(T.exp(2.0 * X[i]) - 1.0) / (T.exp(2.0 * X[i]) + 1.0)"),
            ("gain * X[i]", "T.abs(gain) * X[i]"),
            ("T.max(X[i], T.float16(-900))", "X[i]", "float16"),
            ('T.Cast("uint8", T.min(T.max(X[i], 0), 255))', 'T.Cast("uint8", T.max(X[i], 0))', "int32", "uint8"),
            ('T.Cast("int32", (T.Cast("int64", X[i]) + 1) // 2)', "(X[i] + 1) // 2", "int32"),
            ("X[i]", "T.Select(gain == 4711, 0, X[i])", "int32"),
        ]:
            with self.subTest(new):
                result = self.diff(elementwise(old, *types), elementwise(new, *types), status=1)
                self.assertEqual((result["verdict"], result["proof"]["new_lines"]), ("different", [6]))

    def test_harmless_rewrites_pass_and_say_whether_they_are_proved(self):
        for old, new, status, *types in [
            ("(X[i] + 1.0) * gain", "gain + gain * X[i]", "proved"),
            ("X[i] / 6.0 - gain", "X[i] * 0.16666667 - gain", "differs"),
            ("X[i] / T.float16(6)", "X[i] * T.float16(0.1667)", "differs", "float16"),
            (
                'T.Cast("float32", X[i]) * 0.00392156863 - 0.5 + T.Cast("float32", gain // 128) * 0.00392156863',
                'T.Cast("float32", X[i]) / 255.0 - 0.5 + T.Cast("float32", gain // 128) * 0.00392156863',
                "differs",
                "uint8",
                "float32",
            ),
            ("T.exp(X[i])", "T.exp2(X[i] * 1.442695041)", "differs"),
            ("T.max(X[i], 0.0)", "T.Select(X[i] > 0.0, X[i], 0.0)", "differs"),
            ("X[i] // 4", "T.shift_right(X[i], 2)", "differs", "int32"),
        ]:
            with self.subTest(new):
                result = self.diff(elementwise(old, *types), elementwise(new, *types), "--search=0.2", status=0)
                self.assertEqual(result["proof"]["status"], status)
        self.assertIn("not proved", self.call("diff", "old.tir", "new.tir", "--time=0", "--search=0"))

    def test_a_long_half_sum_hides_no_wrong_scale(self):
        one_row = long_sum(result="total[0] * T.Select(i == 5, T.float16(0.0315), T.float16(0.03))")
        self.assertEqual(self.diff(long_sum(), one_row, status=1)["outputs"][-1]["worst"]["index"], [5])
        self.diff_kernels(long_sum(), long_sum(result="total[0] * T.float16(0.0372)"), status=1)
        backwards = long_sum(term="X[i, 2999 - k] * W[2999 - k]")
        self.assertEqual(self.diff_kernels(long_sum(), backwards, status=0)["verdict"], "within rounding")

    def test_a_narrow_window_on_a_long_sum(self):
        window = "T.Select(i == 5 and total[0] > 900.0 and total[0] < 905.0, 0.0, total[0])"
        old, new = (long_sum(result=result).replace("float16", "float32") for result in ("total[0]", window))
        self.assertEqual(self.diff(old, new, status=1)["outputs"][-1]["worst"]["index"], [5])

    def test_a_branch_on_two_sizes(self):
        old = prefix().replace("n = T.int32()", "n, m = T.int32(), T.int32()").replace("(y, (1,))", "(y, (m,))")
        old = old.replace('"threadIdx.x", 1', '"blockIdx.x", m').replace("Y[0]", "Y[i]")
        new = old.replace("+ X[k]", "+ T.Select(n > 700 and m == 3, 0.0, X[k])")
        self.assertEqual(self.diff(old, new, status=1)["witness"]["sizes"], {"m": 3, "n": 701})

    def test_sizes_that_would_take_too_much_are_left_out(self):
        new = PAIRS.replace("/ 9000.0", "* 0.000111111112")
        self.assertEqual(self.diff(PAIRS, new, "--timeout=20", status=0)["proof"]["status"], "differs")
        self.diff_kernels(PAIRS, new, status=0)

    def test_a_size_that_is_out_of_reach_leaves_the_proof_open(self):
        for bound, status, proof in ((1500, 1, "differs"), (90000, 0, "undecided")):
            new = PAIRS.replace("X[i] * X[k]", f"T.Select(n > {bound}, 0.0, X[i] * X[k])")
            self.assertEqual(self.diff(PAIRS, new, "--search=0", status=status)["proof"]["status"], proof)

    def test_sizes_are_varied_and_a_proof_names_them(self):
        result = self.diff(prefix(), prefix("T.min(n, 5000)"), status=1)
        self.assertGreater(result["witness"]["sizes"]["n"], 5000)
        self.diff(prefix(), prefix("T.min(n, 5000)"), "--size=n=100", status=0)
        proof = self.diff(prefix(), prefix().replace("X[k]", "X[n - 1 - k]"), status=0)["proof"]
        self.assertEqual((proof["status"], proof["sizes"][0]), ("proved", {"n": 37}))
        self.assertIn({"n": 1}, proof["sizes"])

    def test_a_race_in_a_rare_branch_is_undefined(self):
        racy = elementwise("X[i]") + "    if X[i] > 50.0:\n        Y[0] = X[i]\n"
        result = self.diff(elementwise("X[i]"), racy, status=1)
        self.assertEqual(result["verdict"], "undefined")
        self.assertIn("race", result["new_diagnostics"][0]["text"])

    def test_the_input_can_be_saved_and_tried_again(self):
        self.diff(elementwise("T.min(X[i], 6.0)"), elementwise("X[i]"), "--save-input=found", status=1)
        self.assertGreater(np.load(self.folder / "found/X.npy").max(), 6)
        (result,) = self.results("diff", "old.tir", "new.tir", "--args=found/args.json", status=1)
        self.assertEqual(result["witness"]["inputs"]["X"], "as given")

    def test_outputs_that_are_all_nan_are_no_pass(self):
        never = elementwise("T.sqrt(-1.0 - X[i] * X[i])")
        self.assertEqual(
            self.diff(never, never.replace("sqrt", "log"), "--search=0", status=1)["verdict"], "needs inputs"
        )
        (result,) = self.results("check", "old.tir", status=1)
        self.assertEqual((result["status"], result["needed_inputs"]["names"]), ("needs inputs", ["X", "gain"]))

    def test_kernels_get_the_same_search(self):
        clamped = elementwise("T.min(X[i], 88.0)")
        self.diff_kernels(clamped, clamped.replace("88.0", "89.0"), status=1)
        self.call("check", self.write("clamped.tir", clamped), "--kernels=new.cl", status=1)
        self.call("check", "clamped.tir", "--kernels=old.cl")
        saturating = elementwise('T.Cast("int8", T.min(X[i], 127))', "int32", "int8")
        self.diff_kernels(saturating, saturating.replace("T.min(X[i], 127)", "X[i]"), status=1)

    def test_a_store_past_a_buffer_is_caught(self):
        self.diff_kernels(elementwise("X[i]"), elementwise("X[i]"), status=0)
        kernels = self.folder / "new.cl"
        kernels.write_text(kernels.read_text().replace("\n}", "\n  if (get_global_id(0) == 0) Y[96] = 1.0f;\n}", 1))
        (result,) = self.results("diff", "old.cl", "new.cl", status=1)
        self.assertIn("outside `Y`, the first at index 96", result["witness"]["stray_store"])
        self.assertIn("outside `Y`", self.call("check", "side.tir", "--kernels=new.cl", status=1))
