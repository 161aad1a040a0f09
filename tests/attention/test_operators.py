"""A product, a softmax and a product become one kernel, and so do the three parts of a rotary embedding."""

import json

import numpy as np

from running import ADRENO, RAISED, AttentionCase

OPERATORS = """
@T.prim_func
def attend(q: T.handle, k: T.handle, v: T.handle, bias: T.handle, out: T.handle):
    n = T.int64()
    Q = T.match_buffer(q, ({rows}, 2, 24), "float32")
    K = T.match_buffer(k, ({keys}, 2, 24), "float32")
    V = T.match_buffer(v, ({keys}, 2, 20), "float32")
    B = T.match_buffer(bias, ({rows}, {keys}), "float32")
    O = T.match_buffer(out, ({rows}, 2, 20), "float32")
    dots = T.alloc_buffer((2, {rows}, {keys}))
    S = T.alloc_buffer((2, {rows}, {keys}))
    top = T.alloc_buffer((2, {rows}))
    total = T.alloc_buffer((2, {rows}))
    P = T.alloc_buffer((2, {rows}, {keys}))
"""

# The axes, their extents, the element that is written, its start if the last axis is reduced, and its value.
STEPS = [
    ("hijd", "2, {rows}, {keys}, 24", "dots[h, i, j]", "0", "dots[h, i, j] + Q[i, h, d] * K[j, h, d]"),
    ("hij", "2, {rows}, {keys}", "S[h, i, j]", None, "{score}"),
    ("hij", "2, {rows}, {keys}", "top[h, i]", "-3.4028235e38", "T.max(top[h, i], S[h, i, j])"),
    ("hij", "2, {rows}, {keys}", "total[h, i]", "0", "total[h, i] + T.exp(S[h, i, j] - top[h, i])"),
    ("hij", "2, {rows}, {keys}", "P[h, i, j]", None, "T.exp(S[h, i, j] - top[h, i]) / total[h, i]{after}"),
    ("ihcj", "{rows}, 2, 20, {keys}", "O[i, h, c]", "0", "O[i, h, c] + P[h, i, j] * V[j, h, c]"),
]
for axes, extents, target, start, value in STEPS:
    loops, kinds = ", ".join("l" + axis for axis in axes), "S" * (len(axes) - 1) + ("R" if start else "S")
    OPERATORS += f"""
    for {loops} in T.grid({extents}):
        with T.block("step"):
            {", ".join(axes)} = T.axis.remap("{kinds}", [{loops}])
            {f"with T.init(): {target} = T.float32({start})" if start else ""}
            {target} = {value}"""

SPLIT = """
@T.prim_func
def split(a: T.handle, b: T.handle, c: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n, 96), "float32")
    B = T.match_buffer(b, (n, 64), "float32")
    C = T.match_buffer(c, (n, 32), "float32")
    row = T.launch_thread("blockIdx.x", n)
    t = T.launch_thread("threadIdx.x", 96)
    if t < 64:
        B[row, t] = T.sin(A[row, t])
    else:
        C[row, t - 64] = A[row, t]
"""

LOWEST = np.finfo(np.float32).min


class Operators(AttentionCase):
    def assert_attends(self, rows, keys, score, formula, symbolic=False, after=""):
        """`formula` gives the scores from the products, the bias, and whether a key is no later than its row."""
        sizes = {"rows": "n", "keys": "n"} if symbolic else {"rows": rows, "keys": keys}
        (self.folder / "f.tir").write_text(OPERATORS.format(**sizes, score=score, after=after))
        random = np.random.default_rng(0)
        shapes = {"q": (rows, 2, 24), "k": (keys, 2, 24), "v": (keys, 2, 20), "bias": (rows, keys)}
        q, k, v, bias = (random.uniform(-1, 1, shape).astype(np.float32) for shape in shapes.values())
        bias[0] = LOWEST
        for name, values in zip(shapes, (q, k, v, bias), strict=True):
            np.save(self.folder / f"{name}.npy", values)
        given = [f"--in={name}={name}.npy" for name in shapes]
        notes = self.call("run", "f.tir", "-O3", ADRENO, "--explain", *given, "--out=out=out.npy")
        self.assertEqual(RAISED in notes, not after)
        scores = formula(np.einsum("ihd,jhd->hij", q, k), bias, np.tri(rows, keys, -1, bool)).astype(np.float64)
        weights = np.exp(scores - scores.max(2, keepdims=True))
        weights /= weights.sum(2, keepdims=True)
        weights = np.minimum(weights, 0.01) if after else weights
        np.testing.assert_allclose(np.load(self.folder / "out.npy"), np.einsum("hij,jhc->ihc", weights, v), atol=2e-6)

    def test_bias_that_hides_a_whole_row(self):
        self.assert_attends(70, 100, "dots[h, i, j] * T.float32(0.5) + B[i, j]", lambda dots, bias, _: dots / 2 + bias)

    def test_causal_mask_with_a_symbolic_length(self):
        score = "T.if_then_else(j < i, dots[h, i, j], T.float32(-1e9))"
        self.assert_attends(150, 150, score, lambda dots, _, earlier: np.where(earlier, dots, -1e9), symbolic=True)

    def test_one_row(self):
        self.assert_attends(1, 50, "dots[h, i, j]", lambda dots, *_: dots)

    def test_clipped_weights_stay_apart(self):
        after = " if T.exp(S[h, i, j] - top[h, i]) / total[h, i] < T.float32(0.01) else T.float32(0.01)"
        self.assert_attends(70, 100, "dots[h, i, j]", lambda dots, *_: dots, after=after)

    def test_stages_of_one_kernel_share_a_launch(self):
        (self.folder / "f.tir").write_text(SPLIT)
        self.call("f.tir", "-O3", ADRENO, "-o", "f.cl")
        steps = json.loads((self.folder / "f.plan.json").read_text())["functions"][0]["steps"]
        self.assertEqual(sum("kernel" in step for step in steps), 1)
        for rows in 1, 37:
            values = np.random.default_rng(0).uniform(-1, 1, (rows, 96)).astype(np.float32)
            np.save(self.folder / "a.npy", values)
            self.call("run", "f.cl", "--in=a=a.npy", "--out=b=b.npy", "--out=c=c.npy")
            np.testing.assert_allclose(np.load(self.folder / "b.npy"), np.sin(values[:, :64]), atol=1e-6)
            np.testing.assert_array_equal(np.load(self.folder / "c.npy"), values[:, 64:])
