"""Products with packed weights at -O3 and in `tune`: their values, their accuracy, and the kernels that they get."""

import json

import numpy as np

from harness import Case

COLUMNS = 264

PRODUCT = """
@T.prim_func
def product(W: T.Buffer({words}, "uint32"), S: T.Buffer({groups}, "float16"), Z: T.Buffer({groups}, "float16"),
            x: T.handle, y: T.handle):
    tokens = T.int64()
    X = T.match_buffer(x, (tokens, {depth}), "float16")
    Y = T.match_buffer(y, (tokens, {columns}), "float16")
    for m in T.thread_binding(tokens, thread="blockIdx.x"):
        for n in T.thread_binding({columns}, thread="threadIdx.x"):
            Y[m, n] = T.float16(0)
            for k in range({depth}):
                field = (W[{word}] >> T.uint32(k % {fields} * {bits})) & T.uint32({mask})
                Y[m, n] = Y[m, n] + X[m, k] * ((T.Cast("float16", field) - {zero}) * S[{group}])
"""

# As TVM writes it: each trip copies as many words as its eight weights touch.
COPIED = """
@T.prim_func
def copied(W: T.Buffer((16, 16), "uint32"), X: T.Buffer((160,), "float32"), Y: T.Buffer((16,), "float32")):
    W_local = T.alloc_buffer((16, 16), "uint32", scope="local")
    for n in T.thread_binding(16, thread="threadIdx.x"):
        Y[n] = T.float32(0)
        for trip in range(20):
            for j in range((trip * 8 % 10 + 7) // 10 + 1):
                W_local[trip * 8 // 10 + j, n] = W[trip * 8 // 10 + j, n]
            for i in range(8):
                field = (W_local[(trip * 8 + i) // 10, n] >> T.uint32((trip * 8 + i) % 10 * 3)) & T.uint32(7)
                Y[n] = Y[n] + X[trip * 8 + i] * (T.Cast("float32", field) - T.float32(3))
"""

# As TVM prepares the rows of a product for an Adreno: padded to blocks of 16, and each block transposed.
BLOCKED = """
@T.prim_func
def blocked(W: T.Buffer((256, 256), "float16"), x: T.handle, y: T.handle):
    tokens = T.int32()
    X = T.match_buffer(x, (tokens, 256), "float16")
    Y = T.match_buffer(y, (tokens, 256), "float16")
    P = T.alloc_buffer(((tokens + 15) // 16, 256, 16), "float16")
    for b in T.thread_binding((tokens + 15) // 16, thread="blockIdx.x"):
        for k in T.thread_binding(256, thread="threadIdx.x"):
            for m in range(16):
                P[b, k, m] = T.if_then_else(b * 16 + m < tokens, X[b * 16 + m, k], T.float16(0))
    for b in T.thread_binding((tokens + 15) // 16, thread="blockIdx.x"):
        for n in T.thread_binding(256, thread="threadIdx.x"):
            for m in range(16):
                if b * 16 + m < tokens:
                    Y[b * 16 + m, n] = T.float16(0)
                    for k in range(256):
                        Y[b * 16 + m, n] = Y[b * 16 + m, n] + P[b, k, m] * W[k, n]
"""

# 32 work-items share each sum, which makes it far more accurate than one accumulator of halves.
SHARED_SUMS = """
@T.prim_func
def sums(A: T.Buffer((16, 2048), "float16"), B: T.Buffer((16, 2048), "float16"), C: T.Buffer((16, 16), "float16")):
    group = T.launch_thread("blockIdx.x", 256)
    t = T.launch_thread("threadIdx.x", 32)
    part = T.decl_buffer((1,), "float16", scope="local")
    part[0] = T.float16(0)
    for k in range(64):
        part[0] += A[group // 16, k * 32 + t] * B[group % 16, k * 32 + t]
    with T.attr(T.comm_reducer(lambda a, b: a + b, [T.float16(0)]), "reduce_scope", 0):
        T.tvm_thread_allreduce(T.uint32(1), part[0], T.bool(True), part[0], t)
    if t == 0:
        C[group // 16, group % 16] = part[0]
"""


def error_of(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


class Quantised(Case):
    def write_product(self, layout, bits, group, depth, has_zeros):
        """Writes the function and its weights, and gives those in float64."""
        fields, groups, random = 32 // bits, -(-depth // group), np.random.default_rng(bits)
        order = (lambda pair: pair) if layout == "NK" else (lambda pair: pair[::-1])
        words = random.integers(0, 2**32, (COLUMNS, groups * group // fields), np.uint32)
        scales = random.uniform(0.01, 0.1, (COLUMNS, groups)).astype(np.float16)
        zeros = (random.integers(0, 2**bits, scales.shape) if has_zeros else np.full(scales.shape, 3)).astype("float16")
        group_index = ", ".join(order(("n", f"k // {group}")))
        text = PRODUCT.format(
            words=order(words.shape),
            groups=order(scales.shape),
            depth=depth,
            columns=COLUMNS,
            word=", ".join(order(("n", f"k // {fields}"))),
            fields=fields,
            bits=bits,
            mask=2**bits - 1,
            zero=f"Z[{group_index}]" if has_zeros else "T.float16(3)",
            group=group_index,
        )
        (self.folder / "f.tir").write_text(text)
        for name, tensor in {"W": words, "S": scales, "Z": zeros}.items():
            np.save(self.folder / f"{name}.npy", np.ascontiguousarray(tensor if layout == "NK" else tensor.T))
        k = np.arange(depth)
        values = words[:, k // fields] >> (k % fields * bits) & 2**bits - 1
        return (values - zeros[:, k // group].astype(np.float64)) * scales[:, k // group]

    def error_at(self, level, tokens, weights):
        rows = np.random.default_rng(tokens).uniform(-1, 1, (tokens, weights.shape[1])).astype(np.float16)
        np.save(self.folder / "X.npy", rows)
        inputs = [f"--in={position}={name}.npy" for position, name in enumerate("WSZX")]
        self.call("run", "f.tir", level, *inputs, "--out=4=Y.npy")
        return error_of(np.load(self.folder / "Y.npy"), rows.astype(np.float64) @ weights.T)

    def test_every_range_of_tokens_is_right_and_no_less_accurate(self):
        for kind in ("NK", 4, 32, 256, False), ("KN", 3, 40, 256, False), ("NK", 8, 64, 256, True):
            weights = self.write_product(*kind)
            self.assertEqual(self.call("f.tir", "-O3").count("__kernel"), 4)
            plain = self.error_at("-O1", 17, weights)
            for tokens in 1, 2, 17, 67:
                with self.subTest(kind=kind, tokens=tokens):
                    # With few tokens, only the result is rounded to a half.
                    self.assertLess(self.error_at("-O3", tokens, weights), 3e-4 if tokens < 9 else 1.1 * plain)

    def test_one_token_takes_the_scale_out_of_its_sum_and_reads_whole_vectors(self):
        self.write_product("NK", 4, 32, 4096, False)
        text = self.call("f.tir", "-O3", "--target", "adreno-740").split("// Function")[1]
        for part in "unscaled", "uint4", "as_float":
            self.assertIn(part, text)

    def test_copies_of_uneven_length_are_raised(self):
        (self.folder / "f.tir").write_text(COPIED)
        self.assertIn("stage Y", self.call("f.tir", "--dump-ir", "graph"))
        self.call("check", "f.tir", "-O3")

    def test_padded_blocks_of_rows_do_not_hide_their_number(self):
        (self.folder / "f.tir").write_text(BLOCKED)
        graph = self.call("f.tir", "-O3", "--dump-ir", "graph")
        self.assertNotIn("temporary P", graph)
        self.assertIn("if tokens == 1", graph)

    def test_a_product_whose_sums_were_shared_stays_as_accurate(self):
        (self.folder / "f.tir").write_text(SHARED_SUMS)
        a, b = np.random.default_rng(0).uniform(0, 1, (2, 16, 2048)).astype(np.float16)
        np.save(self.folder / "A.npy", a)
        np.save(self.folder / "B.npy", b)
        self.call("run", "f.tir", "-O3", "--in=A=A.npy", "--in=B=B.npy", "--out=C=C.npy")
        self.assertLess(error_of(np.load(self.folder / "C.npy"), a.astype(np.float64) @ b.astype(np.float64).T), 4e-4)

    def test_tune_reports_both_errors(self):
        (self.folder / "f.tir").write_text(SHARED_SUMS)
        output = self.call("tune", "f.tir", "--trials=2", "--budget=60", "--json", "-o", "out.cl")
        result = json.JSONDecoder().raw_decode(output)[0]["functions"][0]
        self.assertLess(1e-4, result["tuned_error"])
        self.assertLess(result["tuned_error"], 3e-4)
        self.assertLess(2 * result["tuned_error"], result["plain_error"])
