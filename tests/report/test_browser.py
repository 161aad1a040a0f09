"""Pages in a real browser."""

import json
import unittest

import chromium
from harness import SAXPY, dump_of
from pages import BRIEFLY, MODEL, SCALE, SOFTMAX, PageCase

# A file's name cannot hold a slash, so the rest of this stands in the text. The last byte is not UTF-8.
HOSTILE_NAME = "<img src=x onerror=alert(1)><!--<script>&amp;\"'\u2028REPORT_DATA\udcff"
HOSTILE_TEXT = "</script><script>window.broken = 1</script>-->" + HOSTILE_NAME


def as_shown(text):
    return text.replace("\udcff", "\ufffd")


def setUpModule():
    if chromium.PROGRAM is None:
        print("SKIPPED: the tests of the page need `chromium`")
        raise unittest.SkipTest("no browser")
    Pages.browser = chromium.Browser()
    unittest.addModuleCleanup(Pages.browser.close)


class Pages(PageCase):
    def open(self, *words, status=0):
        report = self.report(*words, status=status)
        self.browser.open(self.page)
        return report

    def tearDown(self):
        self.browser.await_frame()
        self.assertEqual(self.browser.problems, [])
        self.assertEqual(self.browser.requests, [self.page.resolve().as_uri()])
        self.assertNotRegex(
            self.browser.evaluate("document.body.innerText"), r"NaN|Infinity|\[object|\bnull\b|undefined"
        )
        self.assertTrue(self.browser.evaluate("document.documentElement.scrollWidth <= innerWidth"))

    def text(self, selector):
        (text,) = self.browser.texts(selector)
        return text

    def plot(self, section, expression):
        return self.browser.evaluate(f"Chart.getChart(document.querySelector('#{section} canvas')).{expression}")

    def click_datum(self, section, dataset, index):
        self.browser.point_at(f"#{section} canvas")
        corner = self.plot(section, "canvas.getBoundingClientRect().toJSON()")
        centre = self.plot(section, f"getDatasetMeta({dataset}).data[{index}].getCenterPoint()")
        self.browser.click_at(corner["x"] + centre["x"], corner["y"] + centre["y"])
        self.browser.await_frame()

    def test_lines_light_up_their_partners(self):
        self.open("bench", SOFTMAX, "--size=n=100", *BRIEFLY)
        self.assertIn("n = 100", self.text("#summary .aside"))
        self.assertIn("tir2cl fetch mesa", self.text(".registers p"))

        self.browser.point_at(".tir .line", "T.max(peak[0], scores")
        statement = self.browser.texts(".opencl .lit .text")[-1]
        self.assertRegex(statement, r"^peak = fmax\(peak, scores\[")
        self.browser.point_at(".opencl .line", "get_local_id(0)")
        self.assertEqual(self.text(".tir .lit"), '8item = T.launch_thread("threadIdx.x", 32)')
        self.browser.point_at(".tir .line", "def softmax")
        self.assertEqual(self.browser.texts(".lit"), [])

        self.browser.click(".tir .line", "shares[row")
        self.browser.point_at("h1")
        self.assertIn("shares[", self.browser.texts(".opencl .pinned")[-1])
        self.assertGreater(self.browser.evaluate("document.querySelector('.opencl').scrollTop"), 0)

    def test_a_model_before_and_after(self):
        edited = self.write("new.tir", MODEL.read_text().replace("/ T.float32(100.0)", "* T.float32(0.01)"))
        report = self.open("diff", MODEL, edited, "--time=0.01", "--search=0.1")
        self.assertEqual(self.browser.texts("#functions tbody code"), ["main", "mean"])
        self.assertEqual(self.text("#times h2"), "Time by layer")
        labels = self.plot("times", "scales.y.ticks.map((tick) => tick.label)")
        for i, side in enumerate(report["functions"][0]["sides"]):
            launches = side["times"]["launches"]
            bars = self.plot("times", f"data.datasets[{i}].data.map((bar) => bar.x)")
            self.assertAlmostEqual(sum(bars), sum(each["time"] for each in launches))
            self.assertAlmostEqual(
                bars[labels.index("mean")], sum(each["time"] for each in launches if each["layer"].endswith(":mean"))
            )
            points = self.plot("roofline", f"data.datasets[{i}].data.map((point) => point.name)")
            self.assertCountEqual(points, {each["kernel"] for each in launches if each["gflops"] > 0})
        self.assertEqual(self.plot("roofline", "data.datasets[2].data[2].y"), report["roofs"]["gflops"])

        self.click_datum("roofline", 1, 0)
        self.assertEqual(self.text("#kernel h2"), points[0])
        self.click_datum("times", 0, labels.index("mean"))
        self.assertEqual(self.text("#kernel h2"), "mean_kernel")
        self.browser.click("#kernel button", "As written")
        self.assertIn("/ T.float32(100.0)", self.text(".tir"))
        self.browser.click("#kernel button", "New")
        self.assertIn("* T.float32(0.01)", self.text(".tir"))

        self.browser.click("#times button", "By call")
        self.assertEqual(self.plot("times", "scales.x.ticks[0].label")[:8], "lv:fused")
        light = self.plot("times", "data.datasets[1].backgroundColor")
        self.browser.use_scheme("dark")
        self.addCleanup(self.browser.use_scheme, "light")
        self.assertNotEqual(self.plot("times", "data.datasets[1].backgroundColor"), light)
        self.browser.click("#functions td", "mean")
        self.assertIn("an edited layer", self.text("#summary .note"))

    def test_a_difference_in_a_folder_is_shown_in_its_own_file(self):
        for side, text in [("old", SCALE), ("new", SCALE.replace("(2)", "(3)"))]:
            self.write(f"{side}/a.tir", dump_of(2))
            self.write(f"{side}/b.tir", text)
        self.open("diff", "old", "new", "--time=0.01", status=1)
        self.assertIn("2 functions with the same kernels", self.text("header"))
        self.assertEqual(self.text("#summary .bad"), "Different")
        self.assertEqual(self.text(".pane .aside"), "new/b.tir")
        self.assertEqual(self.text(".flagged"), "4B[i] = A[i] * T.float32(3)")

    def test_a_search_of_several_functions(self):
        report = self.open("tune", self.write("f.tir", dump_of(2)), "--trials=2", "--budget=100", "-o", "out.cl")
        for function in report["functions"]:
            self.browser.click("#functions td", function["name"])
            self.assertEqual(self.text("#summary h2"), function["name"])
            self.assertIn(function["name"], self.text("#kernel h2"))
            drawn = self.plot("search", "data.datasets[0].data.map((step) => step.y)")
            self.assertEqual(drawn, [step["time"] for step in function["search"]["progress"]])

    def test_opencl_without_tir(self):
        self.open("bench", SAXPY, *BRIEFLY)
        self.assertIn("__kernel void", self.text(".opencl"))
        self.assertEqual(self.browser.texts(".tir"), [])
        self.assertIn("without TIR", self.text("#kernel > .note"))

    def test_a_diff_without_a_device(self):
        self.open("diff", SOFTMAX, SOFTMAX, "--device=reference")
        self.assertIn("not timed", self.text("#summary .note"))
        self.assertEqual(self.browser.texts("canvas"), [])
        self.assertIn("__kernel void", self.text(".opencl"))

    def test_hostile_text_stays_text(self):
        tir = self.write(HOSTILE_NAME + ".tir", SCALE.replace("(2)\n", f"(2)  # {HOSTILE_TEXT}\n"))
        kernel = f"__kernel void k(__global float* A, __global float* B) {{ B[0] = 1; }}  // {HOSTILE_TEXT}"
        params = [{"name": name, "dtype": "float32", "shape": [64], "memory": "buffer"} for name in "AB"]
        name = as_shown(HOSTILE_TEXT)
        plan = {
            "name": name,
            "params": params,
            "steps": [{"kernel": "k", "args": ["A", "B"], "global": [1], "layer": name}],
        }
        self.write("f.cl", f"// Function: k\n{kernel}\n")
        self.write("f.plan.json", json.dumps({"format": 2, "functions": [plan]}))
        self.call("diff", tir, "f.cl", "--time=0.01", "--html", self.page, "--json", status=1)
        self.browser.open(self.page)

        self.assertIn(as_shown(HOSTILE_NAME), self.text("h1"))
        self.assertEqual(self.text("#summary h2"), name)
        self.assertIn(as_shown(kernel), self.text(".opencl"))
        self.browser.click("#kernel button", "Old")
        self.assertIn(name, self.text(".tir"))
        self.assertEqual(
            self.browser.evaluate("[document.scripts.length, document.images.length, 'broken' in window]"),
            [3, 0, False],
        )
