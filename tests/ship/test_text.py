"""Names and strings of the input stay text in all that we write."""

import json
import re
from xml.etree import ElementTree

from harness import STRICT, Case, buffer

# It would end a string or a comment, or start something, in OpenCL, C, JSON, XML, a shell or a format.
TEXT = 'a"\'*/ ??/" \\\n// Function: forged\n#error forged\n<b>&]]> $(touch forged) `touch forged` %s {0} \x1b[2J é'
FILE = TEXT.replace("/", "|")
TIR = f"""
@T.prim_func
def f(变量: T.Buffer((8,), "float32"), __global: T.Buffer((8,), "float32"), n: T.int32):
    T.func_attr({{"global_symbol": {TEXT!r}, {TEXT!r}: {TEXT!r}}})
    assert n > 0, {TEXT!r}
    barrier = T.launch_thread("threadIdx.x", 8)
    T.attr({TEXT!r}, "pragma_import_c", {TEXT!r})  # // Function: forged
    assert n > 0, {TEXT!r}
    with T.block({TEXT!r}):
        __global[barrier] = 变量[barrier] + T.float32(1)
"""


class Text(Case):
    def setUp(self):
        super().setUp()
        (self.folder / FILE).write_text(TIR)

    def tearDown(self):
        self.assertFalse((self.folder / "forged").exists())

    def test_in_opencl_and_its_json(self):
        self.call("compile", FILE, "-o", f"{FILE}.cl", "--build-options", TEXT)
        plan, meta = (json.loads((self.folder / f"{FILE}.{kind}.json").read_text()) for kind in ("plan", "tvm_meta"))
        (function,) = plan["functions"]
        self.assertEqual((plan["build_options"], function["steps"][0]["message"]), (TEXT, TEXT))
        source = (self.folder / f"{FILE}.cl").read_text()
        self.assertEqual(re.findall("// Function: (.*)", source), list(meta["func_info"]))
        self.assertNotIn("#error", source)

    def test_in_printed_tir(self):
        self.call("fmt", FILE, "-o", "again.tir")
        self.assertEqual(self.call("again.tir"), self.call("compile", FILE))
        self.assertEqual(self.call("fmt", "again.tir"), self.call("fmt", FILE))

    def test_in_c(self):
        self.call("host", FILE, "-o", "h.c", "--main", "--prefix", TEXT)
        self.call(*STRICT, "h.c", "-o", "h", "-lOpenCL", program="cc")
        (self.folder / "raw").write_bytes(bytes(32))
        self.call("raw", "raw", "1", program="./h")
        self.assertEqual(self.call("raw", "raw", "0", program="./h", status=3), f"error: {TEXT}\n")
        self.call("host", FILE, "-o", "h.c", "--build-options", TEXT)
        self.call(*STRICT, "-c", "h.c", program="cc")
        self.assertIn("C cannot include", self.call("host", FILE, "-o", f"{FILE}.c", status=1))

    def test_in_reports(self):
        name = FILE + "\udcff"
        (self.folder / name).write_text(TIR)
        output = self.call("check", name, "--in=n=0", "--json", "--junit=out.xml", status=1)
        self.assertIn("]]> $(touch forged)", json.loads(output)["functions"][0]["diagnostics"][0]["text"])
        report = ElementTree.parse(self.folder / "out.xml")
        self.assertEqual([each.tag for each in report.iter()], ["testsuites", "testsuite", "testcase", "failure"])
        self.assertIn("<b>&]]>", report.findtext(".//failure"))

    def test_in_timings_over_a_remote_shell(self):
        self.attach_phone()
        self.write_program({"k": "__kernel void k() {}"}, [], [{"kernel": "k", "args": [], "global": [1]}], name=TEXT)
        words = ["bench", "f.cl", "--function", TEXT, "--time=0", "--warmup=0", "--remote=adb"]
        (self.folder / FILE).unlink()
        self.assertEqual(json.loads(self.call(*words, "--json", "--trace", FILE))["functions"][0]["function"], TEXT)
        self.assertEqual(json.loads((self.folder / FILE).read_text())["traceEvents"][0]["args"]["name"], TEXT)
        self.assertNotIn("\x1b", self.call(*words))

    def test_on_a_terminal(self):
        self.assertNotIn("\x1b", self.call("run", FILE, "--in=n=0", status=1))
        self.write_program({}, [buffer(TEXT, "int32", [1], access="write")], [], name=TEXT)
        self.assertNotIn("\x1b", self.call("run", "f.cl"))

    def test_in_a_line_directive(self):
        self.write_program({"k": "__kernel void k() { misspelt; }"}, [], [{"kernel": "k", "args": [], "global": [1]}])
        (self.folder / "a??").mkdir()
        for suffix in (".cl", ".plan.json"):
            (self.folder / f"f{suffix}").rename(self.folder / "a??" / f'"\x01{suffix}')
        self.assertRegex(self.call("run", 'a??/"\x01.cl', status=1), r'a\?\?/".\.cl:2:21: .*misspelt')
