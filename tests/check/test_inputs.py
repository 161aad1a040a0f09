"""Made-up inputs, argument files, and the bounds on a check."""

import json

import numpy as np

from programs import ProgramCase

# A sparse product: offsets must ascend to the number of entries, and columns must lie in the vector.
SPARSE = """\
@T.prim_func
def sparse(starts: T.Buffer((7,), "int32"), columns: T.Buffer((40,), "int32"), values: T.Buffer((40,)),
           X: T.Buffer((11,)), scale: T.float32, Y: T.Buffer((40,))):
    row = T.launch_thread("blockIdx.x", 6)
    for k in range(starts[row], starts[row + 1]):
        Y[k] = values[k] * X[columns[k]] * scale
"""

# The number of columns is taken to be 16, though the text does not say so.
ASSUMED_WIDTH = """\
@T.prim_func
def copy(x: T.handle, y: T.handle, mode: T.int32):
    height, width = T.int32(), T.int32()
    X = T.match_buffer(x, (height, width))
    Y = T.match_buffer(y, (height, width))
    assert mode == 0, "no other mode"
    row = T.launch_thread("blockIdx.x", height)
    column = T.launch_thread("threadIdx.x", 16)
    Y[row, column] = X[row, column]
"""

# Right only if no two places fall into one pair.
PAIRS = """\
@T.prim_func
def pairs(places: T.Buffer((8,), "int32"), X: T.Buffer((8,)), Y: T.Buffer((8,))):
    i = T.launch_thread("threadIdx.x", 8)
    Y[places[i] // 2] = X[i]
"""

# Right only if the bounds rise, so that one work-item finds the place.
BUCKET = """\
@T.prim_func
def bucket(bounds: T.Buffer((33,)), found: T.Buffer((1,), "int32")):
    i = T.launch_thread("threadIdx.x", 32)
    if bounds[i] <= 0.5 and 0.5 < bounds[i + 1]:
        found[0] = i
"""

TILED = """\
@T.prim_func
def tiled(x: T.handle, y: T.handle):
    n = T.int32()
    X = T.match_buffer(x, (n,))
    Y = T.match_buffer(y, (n,))
    group = T.launch_thread("blockIdx.x", (n + 255) // 256)
    item = T.launch_thread("threadIdx.x", 256)
    if group * 256 + item < n:
        Y[group * 256 + item] = X[group * 256 + item]
"""


class Inputs(ProgramCase):
    def check(self, text, *words, status=0):
        return self.results("check", self.write("f.tir", text), *words, status=status)[0]

    def write_arguments(self, name, **functions):
        self.write(name, json.dumps({"format": 1, "functions": functions}))

    def test_offsets_indices_and_scalars_are_valid(self):
        result = self.check(SPARSE)
        self.assertEqual((result["status"], result["diagnostics"]), ("passed", []))

    def test_a_fault_is_not_hidden_by_trivial_offsets(self):
        racy = SPARSE + "        Y[0] = values[k]\n"
        self.assertIn("race", self.check(racy, "--device=reference", status=1)["diagnostics"][0]["text"])

    def test_sizes_and_scalars_get_what_the_function_takes_for_granted(self):
        self.assertEqual(self.check(ASSUMED_WIDTH)["chosen_sizes"], {"height": 37, "width": 16})

    def test_a_missing_guard_is_still_a_fault(self):
        unguarded = ASSUMED_WIDTH.replace('"blockIdx.x", height', '"blockIdx.x", (height + 3) // 4 * 4')
        self.assertEqual(self.check(unguarded, "--device=reference", status=1)["status"], "faulty")

    def test_a_race_that_needs_a_second_tile_is_a_fault(self):
        self.assertEqual(self.check(TILED)["chosen_sizes"], {"n": 37})
        result = self.check(TILED.replace("Y[group * 256", "Y[group * 128"), status=1)
        self.assertEqual((result["status"], result["chosen_sizes"]), ("faulty", {"n": 293}))

    def test_a_race_that_needs_large_values_is_a_fault(self):
        rare = PAIRS.replace("Y[places[i] // 2] = X[i]", "Y[i] = X[i]\n    if X[i] > 6.0:\n        Y[0] = X[i]")
        self.assertRegex(self.check(rare, status=1)["diagnostics"][0]["text"], "race.*with `X` from -")

    def test_the_verdict_names_the_inputs_that_it_needs(self):
        by_floats = PAIRS.replace(', "int32"', "").replace("places[i] // 2", 'T.Cast("int32", places[i])')
        for text, names in ((PAIRS, ["places"]), (by_floats, ["places"]), (BUCKET, ["bounds"])):
            result = self.check(text, "--device=reference", status=1)
            self.assertEqual((result["status"], result["needed_inputs"]["names"]), ("needs inputs", names))

    def test_arguments_are_kept_beside_the_file(self):
        np.save(self.folder / "places.npy", np.arange(0, 16, 2, dtype=np.int32))
        self.write_arguments("f.args.json", pairs={"inputs": {"places": "places.npy"}})
        self.assertEqual(self.check(PAIRS)["status"], "passed")
        self.write_arguments("f.args.json", copy={"sizes": {"height": 5}, "inputs": {"mode": 0}})
        self.assertEqual(self.check(ASSUMED_WIDTH)["chosen_sizes"], {"width": 16})
        self.assertIn("no such function", self.call("check", self.write("f.tir", TILED), "--device=reference"))
        self.write("f.tir", ASSUMED_WIDTH)
        for entry, message in (({"input": {}}, "`input`"), ({"sizes": {"depth": 1}}, "no size `depth`")):
            self.write_arguments("f.args.json", copy=entry)
            self.assertRegex(self.call("check", "f.tir", status=1), f"f.args.json.*{message}")

    def test_a_known_race_is_waived_by_line_and_follows_an_edit(self):
        racy = PAIRS.replace("Y[places[i] // 2] = X[i]", "Y[i] = X[i]\n    Y[0] = X[i]")
        self.write_arguments("f.args.json", pairs={"waived_races": [5]})
        self.assertEqual(self.check(racy, "--device=reference")["status"], "passed")
        self.call("diff", "f.tir", self.write("moved.tir", "\n\n" + racy), "--device=reference")
        self.assertEqual(self.check("\n" + racy, "--device=reference", status=1)["status"], "faulty")

    def test_the_interpreter_keeps_to_the_timeout(self):
        endless = PAIRS.replace(
            "Y[places[i] // 2] = X[i]", "Y[i] = 0.0\n    for a, b in T.grid(1000000, 1000000):\n        Y[i] += X[i]"
        )
        self.assertIn("--timeout", self.check(endless, "--device=reference", "--timeout=0.2", status=3)["error"])

    def test_a_mismatch_says_whether_the_optimiser_is_to_blame(self):
        self.call(self.write("f.tir", PAIRS.replace("places[i] // 2", "i")), "-o", "f.cl")
        text = (self.folder / "f.cl").read_text()
        # This stands in for a driver that miscompiles: the macro is defined only with the optimiser on.
        for condition, expected in (("defined(__OPTIMIZE__)", True), ("1", False)):
            self.write("f.cl", text.replace("\n}", f"\n#if {condition}\n  Y[get_global_id(0)] = 9.0f;\n#endif\n}}", 1))
            (result,) = self.results("check", "f.tir", "--kernels=f.cl", status=1)
            self.assertEqual(result["right_unoptimised"], expected)
