"""Whole models through every command. TVM printed them, by tests/models/make_models.py."""

import json
import re
import sys

import numpy as np

from harness import ROOT, STRICT, Case

RESIDUAL = ROOT / "samples/model/residual.tir"
TEXTURES = ROOT / "tests/models/residual.textures.tir"
GROUPED = ROOT / "tests/models/residual.grouped.tir"
SYMBOLIC = ROOT / "tests/models/symbolic.tir"

CHAIN = """
@I.ir_module
class Module:
    @T.prim_func
    def scale(a: T.handle, w: T.Buffer((), "float32"), b: T.handle):
        n = T.int64()
        A = T.match_buffer(a, (n, 4), scope="{scope}")
        B = T.match_buffer(b, (n, 4), scope="{scope}")
        for i, j in T.grid(n, 4):
            with T.block("B"):
                B[i, j] = T.min(A[i, j] * w[()], T.float32(600))

    @R.function
    def main(x: R.Tensor(("n", 4), "float32")):
        n = T.int64()
        cls = Module
        {body}
"""
ROWS = """
@T.prim_func
def double(a: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,))
    group = T.launch_thread("blockIdx.x", (n + 63) // 64)
    item = T.launch_thread("threadIdx.x", 64)
    if group * 64 + item < n:
        A[group * 64 + item] *= 2
"""
EDGES = """
@T.prim_func
def edges(A: T.Buffer((4,)), X: T.Buffer((4,)), B: T.Buffer((8, 4)), C: T.Buffer((8, 4))):
    large = T.alloc_buffer((8, 8, 4), scope="global.texture")
    small = T.alloc_buffer((4, 4, 4), scope="global.texture")
    with T.launch_thread("threadIdx.x", 64) as i:
        large[i // 8, i % 8, 0:4] = X[0:4] + A[0:4]
    with T.launch_thread("threadIdx.x", 8) as i:
        B[i, 0:4] = large[i, i, 0:4]
    with T.launch_thread("threadIdx.x", 16) as i:
        small[i // 4, i % 4, 0:4] = X[0:4]
    with T.launch_thread("threadIdx.x", 8) as i:
        C[i, 0:4] = T.texture2d_load(small.data, i, 1, T.Ramp(0, 1, 4))
"""
MASKED = """
@T.prim_func
def masked(A: T.Buffer((16, 32)), W: T.Buffer((32, 64)), mask: T.Buffer((16, 64)), P: T.Buffer((16, 64))):
    with T.block("root"):
        scores = T.alloc_buffer((16, 64))
        peak = T.alloc_buffer((16,))
        total = T.alloc_buffer((16,))
        for i, j in T.grid(16, 64):
            scores[i, j] = 0.0
            for k in range(32):
                scores[i, j] += A[i, k] * W[k, j]
            scores[i, j] += mask[i, j]
        for i in range(16):
            peak[i] = T.min_value("float32")
            for j in range(64):
                peak[i] = T.max(peak[i], scores[i, j])
        for i in range(16):
            total[i] = 0.0
            for j in range(64):
                total[i] += T.exp(scores[i, j] - peak[i])
        for i, j in T.grid(16, 64):
            P[i, j] = T.exp(scores[i, j] - peak[i]) / total[i]
"""
CALL = 'R.call_tir(cls.scale, ({}, R.const(2, "float32")), out_sinfo=R.Tensor((n, 4), "float32"))'


def residual_scores(image, weights):
    def convolve(x, name):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))
        return np.einsum("iyxrs,oirs->oyx", windows, weights[f"{name}.weight"]) + weights[f"{name}.bias"][:, None, None]

    x = np.maximum(convolve(image[0].astype(np.float64), "stem"), 0)
    for block in "block1", "block2":
        x = np.maximum(convolve(x, block) + x, 0)
    return x.mean(axis=(1, 2))[None] @ weights["head.weight"].T


class Models(Case):
    def make_inputs(self):
        """Gives the scores that the residual model should compute from them."""
        self.call(ROOT / "samples/model/make_inputs.py", program=sys.executable)
        return residual_scores(np.load(self.folder / "image.npy"), np.load(self.folder / "residual.npz"))

    def assert_scores(self, expected, *words):
        self.call("run", *words, "--weights=residual.npz", "--in=image=image.npy", "--out=output=scores.npy")
        np.testing.assert_allclose(np.load(self.folder / "scores.npy"), expected, rtol=1e-4, atol=1e-6)

    def compile(self, *words, name="model"):
        self.call(*words, "-o", f"{name}.cl")
        return json.loads((self.folder / f"{name}.plan.json").read_text())

    def report(self, *words, status=0):
        return json.loads(self.call(*words, "--json", status=status))["functions"]

    def write_chain(self, *lines, scope="global"):
        (self.folder / "chain.tir").write_text(CHAIN.format(scope=scope, body="\n        ".join(lines)))

    def break_layer(self, name):
        """Has the launch of the second residual block use the first one's filters."""
        plan = self.compile(TEXTURES, name=name)
        steps = plan["functions"][0]["steps"]
        # The last launch of each block is its convolution.
        first, second = {step["layer"]: step for step in steps if "OIHWo1" in step["layer"]}.values()
        constants = {each["name"] for each in plan["functions"][0]["temporaries"] if each.get("constant")}
        place = next(i for i, arg in enumerate(second["args"]) if arg in constants)
        second["args"][place] = first["args"][place]
        (self.folder / f"{name}.plan.json").write_text(json.dumps(plan))
        return second["layer"]

    def test_each_form_of_the_model_gives_numpys_scores(self):
        expected = self.make_inputs()
        for model in RESIDUAL, GROUPED, TEXTURES:
            self.assert_scores(expected, model, "--device=reference")
        self.assert_scores(expected, RESIDUAL, "-O3")
        self.assert_scores(expected, TEXTURES)

    def test_tune_searches_identical_layers_once_and_keeps_float16_apart(self):
        expected = self.make_inputs()
        options = "--trials=8", "--budget=300", "--records=records.jsonl", "--float16"
        (result,) = self.report("tune", RESIDUAL, *options, "-o", "tuned.cl")
        self.assertEqual((result["wrong"], result["failed"]), (0, 0))
        records = [json.loads(line) for line in (self.folder / "records.jsonl").read_text().splitlines() if line]
        kernels = [record["kernel"] for record in records if "kernel" in record]
        # The stem, one for both blocks, the mean and the head; and none for the set-up.
        self.assertLessEqual(len(kernels), 4)
        self.assertEqual(len(kernels), len(set(kernels)))
        self.call("run", "tuned.cl", "--weights=residual.npz", "--in=image=image.npy", "--out=output=scores.npy")
        np.testing.assert_allclose(np.load(self.folder / "scores.npy"), expected, atol=0.01 * np.abs(expected).max())
        self.assert_scores(expected, RESIDUAL, "--records=records.jsonl")

    def test_sizes_tuples_reshapes_and_constants_in_the_metadata(self):
        random = np.random.default_rng(1)
        x, matrix, bias = (random.uniform(-1, 1, shape).astype(np.float32) for shape in ((5, 8), (8, 8), 8))
        np.savez(self.folder / "given.npz", x=x, p_0=matrix, p_1=bias)
        powers = np.exp(np.maximum(x @ matrix.T + bias, -0.5) + np.arange(8) / 4).reshape(10, 4)
        left, right = np.split(powers / powers.sum(axis=1, keepdims=True), 2, axis=1)
        outputs = {"output": (left * right).reshape(-1), "output_1": right, "output_2": x}
        for device in [], ["--device=reference"]:
            self.call("run", SYMBOLIC, "--weights=given.npz", *(f"--out={k}={k}.npy" for k in outputs), *device)
            for name, expected in outputs.items():
                np.testing.assert_allclose(np.load(self.folder / f"{name}.npy"), expected, rtol=1e-4)

    def test_a_tensor_is_copied_where_a_callee_wants_a_texture(self):
        self.write_chain(
            f"y = {CALL.format('x')}", "return (R.reshape(y, (n * 4,)), R.const(7))", scope="global.texture"
        )
        x = np.arange(12, dtype=np.float32).reshape(3, 4)
        np.save(self.folder / "x.npy", x)
        self.call("run", "chain.tir", "--in=x=x.npy", "--out=output=y.npy", "--out=output_1=seven.npy")
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), 2 * x.reshape(-1))
        self.assertEqual(np.load(self.folder / "seven.npy"), 7)

    def test_the_virtual_machines_reshape_is_a_view(self):
        flat = 'R.call_pure_packed("vm.builtin.reshape", y, R.shape([n * 4]))'
        self.write_chain(f"y = {CALL.format('x')}", f"return {flat}")
        x = np.arange(12, dtype=np.float32).reshape(3, 4)
        np.save(self.folder / "x.npy", x)
        self.call("run", "chain.tir", "--in=x=x.npy", "--out=output=y.npy")
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), 2 * x.reshape(-1))

    def test_a_constant_that_is_returned_has_the_shape_in_the_signature(self):
        self.write_chain(f'return ({CALL.format("x")}, metadata["relax.expr.Constant"][0])')
        self.assertIn("does not state the shape", self.call("chain.tir", status=1))
        path = self.folder / "chain.tir"
        returned = 'R.Tuple(R.Tensor(("n", 4), "float32"), R.Tensor((2, 3), "int32"))'
        path.write_text(path.read_text().replace('"float32")):\n        n', f'"float32")) -> {returned}:\n        n'))
        anchors = np.arange(6, dtype=np.int32).reshape(2, 3)
        np.savez(self.folder / "given.npz", x=np.ones((5, 4), np.float32), constant_0=anchors)
        self.call("run", "chain.tir", "--weights=given.npz", "--out=output_1=anchors.npy")
        np.testing.assert_array_equal(np.load(self.folder / "anchors.npy"), anchors)

    def test_a_long_chain_has_few_kernels_and_two_blocks(self):
        self.write_chain(*(f"x = {CALL.format('x')}" for _ in range(8)), "return x")
        text = (self.folder / "chain.tir").read_text()
        bound = 'for i in T.thread_binding(n, "blockIdx.x"):\n          for j in T.thread_binding(4, "threadIdx.x"):'
        (self.folder / "chain.tir").write_text(text.replace("for i, j in T.grid(n, 4):", bound))
        plan = self.compile("chain.tir")
        function = plan["functions"][0]
        self.assertEqual(plan["format"], 1)
        self.assertEqual([step["kernel"] for step in function["steps"] if "kernel" in step], ["scale_kernel"] * 8)
        self.assertEqual(sorted({each["block"] for each in function["temporaries"]}), [0, 1])
        np.save(self.folder / "x.npy", np.float32([[1, 2, 3, -1]]))
        self.call("run", "model.cl", "--in=x=x.npy", "--out=output=y.npy")
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), [[256, 512, 600, -256]])

    def test_a_texture_in_a_larger_image_still_ends_at_its_own_edge(self):
        (self.folder / "edges.tir").write_text(EDGES)
        temporaries = self.compile("edges.tir", "--constant=A")["functions"][0]["temporaries"]
        self.assertEqual([(each["image"], each["block"]) for each in temporaries if "image" in each], [([8, 8], 0)] * 2)
        self.call("check", "edges.tir", "--constant=A")

    def test_work_on_weights_is_set_up_and_a_call_waits_once(self):
        plan = self.compile(TEXTURES)
        function = plan["functions"][0]
        self.assertEqual(plan["format"], 2)
        self.assertIn("transpose", [step["layer"].split(":")[1] for step in function["setup"]])
        self.use_driver("LOGS_CALLS")
        (result,) = self.report("bench", "model.cl", "--time=0.01", "--warmup=0")
        call = "w" + "k" * len(function["steps"]) + "rF"
        self.assertRegex((self.folder / "calls.log").read_text(), f"({call}){{3}}$")
        self.assertEqual(len(result["kernels"]), len(function["steps"]))
        layers = result["model"]["layers"]
        self.assertEqual(sum(layer["calls"] for layer in layers), len({step["layer"] for step in function["steps"]}))
        self.assertEqual(sum(layer["launches"] for layer in layers), len(function["steps"]))

    def test_a_change_of_size_makes_no_kernel_object(self):
        (self.folder / "rows.tir").write_text(ROWS)
        self.use_driver("LOGS_CALLS")
        self.call("check", "rows.tir")
        # The buffers show that a second size was tried.
        self.assertRegex((self.folder / "calls.log").read_text(), "^[^o]*o[^o]*k[^o]*b[^o]*k[^o]*$")

    def test_constant_marks_the_weights_of_a_lone_function(self):
        lone = RESIDUAL, "--function=fused_conv2d_add_relu"
        self.assertEqual(self.compile(*lone)["format"], 1)
        plan = self.compile(*lone, "--constant=stem_weight", "--constant=2")
        self.assertEqual(plan["format"], 2)
        self.assertEqual(["constant" in each for each in plan["functions"][0]["params"]], [False, True, True, False])
        self.assertIn("cannot be a constant, since", self.call(*lone, "--constant=3", status=1))
        self.assertIn("has no parameter `w`", self.call(*lone, "--constant=w", status=1))

    def test_check_names_the_first_layer_that_goes_wrong(self):
        (result,) = self.report("check", TEXTURES)
        self.assertEqual(result["layers"]["compared"], result["layers"]["count"])
        layer = self.break_layer("broken")
        (result,) = self.report("check", TEXTURES, "--kernels=broken.cl", status=1)
        self.assertEqual(result["layers"]["first_wrong"]["layer"], layer)

    def test_check_sees_temporaries_that_must_not_share_a_block(self):
        plan = self.compile(RESIDUAL)
        for each in plan["functions"][0]["temporaries"]:
            if "block" in each and each["memory"] == "buffer":
                each["block"] = 99
        (self.folder / "model.plan.json").write_text(json.dumps(plan))
        self.assertIn("share the blocks", self.call("check", RESIDUAL, "--kernels=model.cl", status=1))

    def test_check_says_what_float16_costs(self):
        (result,) = self.report("check", RESIDUAL, "--float16")
        (error,) = result["layers"]["float16_errors"]
        self.assertTrue(1e-6 < error["relative_rms"] < 1e-2, error)
        self.assertIn("`--float16` changes nothing", self.call(TEXTURES, "--float16"))

    def test_float16_survives_a_row_that_is_masked_throughout(self):
        random = np.random.default_rng(2)
        a, w = (random.uniform(-1, 1, shape).astype(np.float32) for shape in ((16, 32), (32, 64)))
        mask = np.triu(np.full((16, 64), -1e9, np.float32))
        np.savez(self.folder / "given.npz", A=a, W=w, mask=mask)
        (self.folder / "masked.tir").write_text(MASKED)
        self.call("run", "masked.tir", "--float16", "--weights=given.npz", "--out=P=p.npy")
        scores = a @ w + mask
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        expected = powers / powers.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(np.load(self.folder / "p.npy"), expected, atol=0.01)

    def test_diff_compares_two_builds(self):
        self.compile(TEXTURES, name="good")
        (result,) = self.report("diff", RESIDUAL, RESIDUAL, "--time=0")
        self.assertEqual(result["verdict"], "identical")
        layer = self.break_layer("broken")
        (result,) = self.report("diff", "good.cl", "broken.cl", status=1)
        self.assertEqual((result["verdict"], result["layers"]["first_wrong"]["layer"]), ("different", layer))

    def test_diff_finds_an_edit_that_the_models_input_does_not_reach(self):
        self.write_chain(f"return {CALL.format('x')}")
        (self.folder / "edited.tir").write_text((self.folder / "chain.tir").read_text().replace("600", "700"))
        results = self.report("diff", "chain.tir", "edited.tir", "--device=reference", status=1)
        self.assertEqual(
            [(r["function"], r["verdict"]) for r in results], [("main", "identical"), ("scale", "different")]
        )

    def test_host_writes_the_model_and_its_weights(self):
        expected = self.make_inputs()
        self.call("host", TEXTURES, "--weights=residual.npz", "-o", "model.c", "--main")
        self.call(*STRICT, "model.c", "-o", "model", "-lOpenCL", program="cc")
        np.load(self.folder / "image.npy").tofile(self.folder / "image")
        np.zeros(5, np.float32).tofile(self.folder / "scores")
        self.call("model.weights", "image", "scores", program="./model")
        np.testing.assert_allclose(
            np.fromfile(self.folder / "scores.out", np.float32), expected[0], rtol=1e-4, atol=1e-6
        )
        self.assertIn("not the weights", self.call("residual.npz", "image", "scores", program="./model", status=3))

    def test_anything_else_is_refused_at_its_line(self):
        y = CALL.format("x")
        for line, message in [
            ('return R.call_pure_packed("vm.builtin.kv_cache_view", x)', "tir2cl.tvm.optimize"),
            ("return R.nn.relu(x)", "`LegalizeOps`"),
            ("return R.cumsum(x, axis=1)", "`DispatchSortScan`"),
            ("if x: return x", "not a straight line"),
            ("return cls.main(x)", "recursive"),
            ("return cls.scale(x, x, x)", "without `R.call_tir`"),
            (f"return {y.replace('cls.scale', 'cls.gone')}", "`cls.gone` is not a function of this module"),
            (f"return {y.replace('(n, 4)', '(n, 5)')}", r"takes \(n, 4\) for `b`, but `returned` is \(n, 5\)"),
            (f"return {y.replace('2, ', '2, dtype=').replace('float32', 'int32', 1)}", "takes float32 for `w`"),
            (f"return {CALL.format('x, x')}", "has 3 parameters, but the arguments and results are 4"),
            (f"return {CALL.format('z')}", "`z` is not defined"),
            ("return R.reshape(x, R.shape([n * 4 + 1]))", "cannot be reshaped"),
            ("return (x, x)[2]", "this tuple has 2 fields"),
            ("t = (x, x); " + "t = (t, t); " * 20 + "return t", "too large"),
        ]:
            self.write_chain(line)
            output = self.call("chain.tir", status=1)
            self.assertTrue(re.search(rf"chain.tir:17:\d+: error: .*{message}", output, re.DOTALL), output)
            self.assertIn("scale_kernel", self.call("chain.tir", "--function=scale"))
        self.assertIn("scale_kernel", self.call("chain.tir", "--tir-only"))
