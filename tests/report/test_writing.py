"""What goes into a page, and what becomes of the files around it."""

import json
import re
import signal

from harness import ROOT, dump_of, wait_until
from pages import BRIEFLY, MODEL, SCALE, SOFTMAX, PageCase


def partners(report, kernel, opencl):
    """The TIR lines that the OpenCL lines which hold `opencl` are linked to."""
    excerpts = [report["excerpts"][i] for i in ([kernel["scheduled"]] if "scheduled" in kernel else kernel["source"])]
    tir = {each["firstLine"] + i: line for each in excerpts for i, line in enumerate(each["text"].split("\n"))}
    lines = zip(kernel["opencl"].splitlines(), kernel["origins"], strict=True)
    return {tir[origin].strip() for line, origin in lines if opencl in line}


class Content(PageCase):
    def assert_kernels_are_those_of(self, side, path):
        parts = re.split(
            r"^// Function: (\w+)\n(?:// tir2cl: .*\n)?", (self.folder / path).read_text(), flags=re.MULTILINE
        )
        self.assertEqual(
            {each["name"]: each["opencl"] for each in side["kernels"]}, dict(zip(parts[1::2], parts[2::2], strict=True))
        )

    def test_a_model_shows_the_kernels_that_compiling_gives_each_with_its_schedule(self):
        report = self.report("bench", MODEL, "-O3", *BRIEFLY)
        (side,) = report["functions"][0]["sides"]
        explained = self.call(MODEL, "-O3", "--device", report["device"].split(",")[0], "--explain", "-o", "out.cl")
        self.assert_kernels_are_those_of(side, "out.cl")
        for kernel in side["kernels"]:
            (schedule,) = kernel["schedules"]
            self.assertIn(f" {schedule}\n", explained)
            function = re.sub(r"_kernel(_\d+)?$", "", kernel["name"])
            self.assertIn(f"def {function}(", "".join(report["excerpts"][i]["text"] for i in kernel["source"]))
            for line in partners(report, kernel, "for ("):
                self.assertRegex(line, "^for ")
            for line in partners(report, kernel, "get_local_id(0)"):
                self.assertIn('"threadIdx.x"', line)
        self.assertTrue(all(launch["layer"] for launch in side["times"]["launches"]))
        self.assertGreater(min(report["roofs"].values()), 0)

    def test_each_branch_of_a_new_schedule_is_linked_to_its_own_line(self):
        branches = SCALE.replace("    B[i] = A[i] * T.float32(2)\n", "") + (
            "    while A[i] > T.float32(9):\n"
            "        if A[i] > T.float32(30):\n"
            "            A[i] = T.sqrt(A[i])\n"
            "        elif A[i] > T.float32(20):\n"
            "            A[i] = T.log(A[i])\n"
            "        else:\n"
            "            A[i] = T.cos(A[i])\n"
            "    B[i] = T.exp(A[i])\n"
        )
        report = self.report("bench", self.write("f.tir", branches), "-O3", *BRIEFLY)
        (kernel,) = report["functions"][0]["sides"][0]["kernels"]
        self.assertIn("scheduled", kernel)
        for name in ["sqrt", "log", "cos", "exp"]:
            (line,) = partners(report, kernel, f"{name}(")
            self.assertIn(f"T.{name}(", line)

    def test_a_search_shows_the_kernels_that_it_saved_and_so_do_its_records(self):
        # One work-item for all outputs is easy to beat.
        slow = """@T.prim_func
def product(A: T.Buffer((64, 64), "float32"), B: T.Buffer((64, 64), "float32"), C: T.Buffer((64, 64), "float32")):
    with T.launch_thread("threadIdx.x", 1):
        for i, j in T.grid(64, 64):
            C[i, j] = T.float32(0)
            for k in range(64):
                C[i, j] = C[i, j] + A[i, k] * B[k, j]
"""
        path = self.write("f.tir", slow)
        report = self.report("tune", path, "--trials=2", "--budget=100", "--records=records", "-o", "out.cl")
        (function,) = report["functions"]
        self.assertTrue(function["search"]["hasWinner"])
        self.assertEqual(function["search"]["progress"][-1]["tried"], function["search"]["tried"])
        plain, tuned = function["sides"]
        self.assertIn("times", plain)
        self.assertTrue(all(kernel["schedules"] for kernel in tuned["kernels"]))
        self.assert_kernels_are_those_of(tuned, "out.cl")
        recorded = self.report("bench", path, "--records=records", *BRIEFLY)
        self.assert_kernels_are_those_of(recorded["functions"][0]["sides"][0], "out.cl")

    def test_a_search_at_two_sizes_plots_the_size_of_the_plain_time(self):
        report = self.report("tune", SOFTMAX, "--trials=1", "--budget=100", "--records=records", "-o", "out.cl")
        records = map(json.loads, filter(None, (self.folder / "records").read_text().splitlines()))
        ((measurement,),) = [record["measured"] for record in records if "kernel" in record]
        _, (_, larger) = measurement
        self.assertAlmostEqual(report["functions"][0]["search"]["progress"][-1]["time"] / larger, 1, places=2)

    def test_both_sides_of_a_diff_are_timed_at_the_same_sizes(self):
        self.write("old.tir", SOFTMAX.read_text())
        self.write("old.args.json", '{"format": 1, "sizes": {"n": 100}}')
        self.write("new.tir", SOFTMAX.read_text().replace("def softmax", "def renamed"))
        (function,) = self.report("diff", "old.tir", "new.tir", "--time=0.01")["functions"]
        self.assertEqual([side["sizes"] for side in function["sides"]], [{"n": 100}] * 2)
        self.assertEqual(
            [side["kernels"][0]["name"] for side in function["sides"]], ["softmax_kernel", "renamed_kernel"]
        )

    def test_kernels_from_tvm_stand_beside_their_tir_without_links(self):
        tir, opencl = (ROOT / f"tests/dumps/softmax.lowered.{suffix}" for suffix in ["tir", "cl"])
        report = self.report("diff", opencl, tir, "--launches-from", tir, "--time=0", "--search=0")
        self.assertEqual(report["files"], [str(opencl), str(tir)])
        theirs, ours = (side["kernels"][0] for side in report["functions"][0]["sides"])
        self.assertEqual([len(theirs["source"]), theirs["origins"]], [1, []])
        self.assertEqual({"T.exp" in line for line in partners(report, ours, "exp(")}, {True})

    def test_a_side_without_a_defined_result_is_not_run(self):
        racy = self.write("new.tir", SCALE.replace("B[i]", "B[0]"))
        (function,) = self.report("diff", self.write("old.tir", SCALE), racy, status=1)["functions"]
        self.assertEqual(function["difference"]["verdict"], "undefined")
        self.assertEqual(["times" in side for side in function["sides"]], [False, False])
        self.assertIn(4, function["sides"][1]["flaggedLines"])

    def test_only_the_functions_that_are_shown_go_into_the_page(self):
        self.report("bench", self.write("f.tir", "a private remark\n" + dump_of(2)), "--function=row_sums_1", *BRIEFLY)
        self.assertNotRegex(self.page.read_text(), "a private remark|row_sums_0")

    def test_the_registers_are_those_that_disasm_counts(self):
        self.use_mesa()
        sample = ROOT / "samples/matmul.tir"
        report = self.report("bench", sample, "--target=adreno-640", *BRIEFLY)
        if not report["mesa"]["version"]:
            self.skipTest("needs `tir2cl fetch mesa`")
        (kernel,) = report["functions"][0]["sides"][0]["kernels"]
        listed = json.loads(self.call("disasm", self.write("k.cl", kernel["opencl"]), "--target=adreno-640", "--json"))
        self.assertEqual(report["mesa"]["model"], listed["model"])
        self.assertEqual(kernel["registers"]["full"], listed["kernels"][0]["full_registers"])
        self.assertEqual(kernel["registers"]["instructions"], listed["kernels"][0]["instructions"]["all"])


class Files(PageCase):
    def setUp(self):
        super().setUp()
        self.write("f.tir", SCALE)

    def test_a_bad_path_is_refused_before_any_device_is_opened(self):
        self.write("f.args.json", '{"format": 1}')
        (self.folder / "link.html").symlink_to("f.tir")
        refusals = [
            ("nowhere/page.html", 1, "there is no such folder"),
            (".", 1, "it is a folder"),
            ("x" * 300, 1, "too long"),
            ("f.tir", 2, "would overwrite"),
            ("link.html", 2, "would overwrite"),
        ]
        for command in ["bench f.tir", "diff f.tir f.tir", "tune f.tir -o out.cl"]:
            for path, status, reason in refusals:
                with self.subTest(command=command, path=path):
                    self.assertIn(reason, self.call(*command.split(), "--device=absent", "--html", path, status=status))
            self.assertIn("would overwrite", self.call(*command.split(), "--html=f.args.json", status=2))
        for words in [
            "bench f.tir --trace=x --html=x",
            "tune f.tir -o x.cl --html=x.plan.json",
            "tune f.tir --records=x --html=x",
        ]:
            self.assertIn("two outputs", self.call(*words.split(), status=2))
        self.assertEqual((self.folder / "f.tir").read_text(), SCALE)

    def test_a_page_replaces_an_earlier_one_but_keeps_any_other_file(self):
        self.page.write_text("mine")
        for _ in range(2):
            self.report("diff", "f.tir", "f.tir", "--device=reference")
        self.assertEqual([path.read_text() for path in self.folder.glob("page.html.~*")], ["mine"])

    def test_a_page_that_cannot_be_written_costs_no_result(self):
        output = self.call("tune", "f.tir", "--trials=1", "-o", "out.cl", "--html=/dev/full", status=1)
        self.assertRegex(output, r"(?s)scale: .*cannot write `/dev/full`")
        self.call("diff", "f.tir", "out.cl", "--time=0", "--search=0")

    def test_an_interrupted_search_still_gives_its_page(self):
        process = self.start(
            "tune", self.write("dump.tir", dump_of(30)), "--trials=1", "--records=records", "--html", self.page
        )
        wait_until((self.folder / "records").exists)
        process.send_signal(signal.SIGINT)
        self.finish(process)
        self.assertIn('"whyNoTimes":"the search was interrupted"', self.page.read_text())
