"""`tir2cl bench`. Times are only checked against each other."""

import json

from programs import DENSE, ProgramCase

QUICK = ["--time=0.02", "--warmup=0.01"]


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

    def test_a_dump_is_ranked(self):
        self.write("two.tir", DENSE.replace("dense", "short").replace("range(1024)", "range(1)") + DENSE)
        self.call("two.tir", "-o", "two.cl")
        times = [result["us"]["median"] for result in self.results("bench", "two.cl", *QUICK)]
        self.assertEqual(times, sorted(times, reverse=True))
        self.assertIn("2 functions", self.call("bench", "two.cl", *QUICK))

    def test_the_interpreter_is_not_timed(self):
        self.call("bench", "dense.tir", "--device=reference", status=2)
