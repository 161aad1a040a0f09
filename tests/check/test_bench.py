"""`tir2cl bench`. Times are only checked against each other."""

import json

from programs import DENSE, ProgramCase

QUICK = ["--time=0.02", "--warmup=0.01"]
ROW_SUMS = """
@T.prim_func
def sums(a: T.handle, length: T.Buffer((1,), "int32"), out: T.Buffer((64,), "float32")):
    n = T.int32()
    A = T.match_buffer(a, (64, n))
    row = T.launch_thread("threadIdx.x", 64)
    for k in range(n):
        out[row] = out[row] + A[row, k]
"""


class Bench(ProgramCase):
    def test_each_kernel_has_its_place_sizes_and_rates(self):
        (result,) = self.results("bench", "dense.tir", "-O0", "--trace=trace.json", *QUICK)
        first, second = result["kernels"]
        self.assertEqual((first["line"], first["global"], second["line"], second["local"]), (4, [1024], 6, [32]))
        self.assertAlmostEqual(first["share"] + second["share"], 1)
        self.assertAlmostEqual(second["gflops"] * second["us"]["median"] * 1e3, 2 * 32768, delta=64)
        self.assertGreater(second["gb_per_s"], 0)
        events = [e for e in json.loads((self.folder / "trace.json").read_text())["traceEvents"] if e["ph"] == "X"]
        self.assertEqual([event["name"] for event in events[:4]], [first["kernel"], second["kernel"]] * 2)
        self.assertEqual([event["ts"] for event in events], sorted(event["ts"] for event in events))

    def test_a_rate_counts_every_trip_of_a_loop_or_is_unknown(self):
        for extent, flops in ("n", 64 * 500), ("n - row // 32 * 100", 64 * 400), ("T.min(length[0], n)", 0):
            with self.subTest(extent):
                self.write("sums.tir", ROW_SUMS.replace("range(n)", f"range({extent})"))
                (kernel,) = self.results("bench", "sums.tir", "--size=n=500", *QUICK)[0]["kernels"]
                self.assertAlmostEqual(kernel["gflops"] * kernel["us"]["median"] * 1e3, flops, delta=64)

    def test_a_dump_is_ranked(self):
        self.write("two.tir", DENSE.replace("dense", "short").replace("range(1024)", "range(1)") + DENSE)
        self.call("two.tir", "-o", "two.cl")
        times = [result["us"]["median"] for result in self.results("bench", "two.cl", *QUICK)]
        self.assertEqual(times, sorted(times, reverse=True))
        self.assertIn("2 functions", self.call("bench", "two.cl", *QUICK))

    def test_the_interpreter_is_not_timed(self):
        self.call("bench", "dense.tir", "--device=reference", status=2)
