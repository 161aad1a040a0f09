"""`disasm --target`, with Mesa's compiler. `tir2cl fetch mesa` provides that; without it most tests are skipped."""

import json
import re
import subprocess
import unittest
from pathlib import Path

from harness import ROOT, SAXPY, TIR2CL, Case

HAS_MESA = (
    subprocess.run([TIR2CL, "disasm", SAXPY, "--target=adreno-740"], capture_output=True, check=False).returncode == 0
)

KERNELS = """// Function: table
__kernel void table(__global float* a, __global const int* picks, int n) {
  float t[200];
  for (int i = 0; i < 200; ++i) t[i] = a[i] * i;
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < picks[j]; ++i) a[j] += t[picks[i]];
  }
}

// Function: rotate_left
__kernel void rotate_left(__global float* a) {
  __local float shared[64];
  shared[get_local_id(0)] = a[get_local_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  a[get_local_id(0)] = shared[(get_local_id(0) + 1) & 63];
}
"""


@unittest.skipUnless(HAS_MESA, "needs `tir2cl fetch mesa`")
class WithMesa(Case):
    def kernels_of(self, path, *flags):
        self.call("disasm", path, "--json", "-o", "report.json", *flags)
        return json.loads((self.folder / "report.json").read_text())["kernels"]

    def test_each_kernel_gets_its_own_figures(self):
        (self.folder / "k.cl").write_text(KERNELS)
        table, rotate = self.kernels_of("k.cl", "--target=adreno-740")
        self.assertGreaterEqual(table["private_memory_bytes"], 800)
        self.assertEqual([loop["instructions"]["private_memory"] for loop in table["inner_loops"]], [1, 1])
        self.assertEqual((rotate["private_memory_bytes"], rotate["local_memory_bytes"]), (0, 256))
        self.assertEqual((rotate["inner_loops"], rotate["instructions"]["barriers"]), ([], 1))
        text = self.call("disasm", "k.cl", "--target=adreno-640", "--kernel=rotate_left")
        self.assertRegex(text, r"(?s)Adreno 630 by Mesa.*not Qualcomm's compiler.*\n  \S*stl\..*\n  \S*end\n$")

    def test_many_registers_shrink_the_group(self):
        sums = range(48)
        source = (
            "__kernel void wide(__global float4* a, int n) { a += get_local_id(0);"
            + "".join(f"float4 s{i} = a[{i}];" for i in sums)
            + "for (int k = 0; k < n; ++k) {"
            + "".join(f"s{i} = s{i} * s{(i + 1) % len(sums)} + 1;" for i in sums)
            + "}"
            + "".join(f"a[{i}] = s{i};" for i in sums)
            + "}"
        )
        launch = {"kernel": "wide", "args": [], "global": [1024], "local": [1024]}
        self.write_program({"wide": source}, [], [launch])
        self.assertIn("the plan's 1024 DOES NOT FIT", self.call("disasm", "f.cl", "--target=adreno-740", "--summary"))

    def test_bad_source_is_an_input_error(self):
        (self.folder / "k.cl").write_text("__kernel void k() { misspelt; }")
        self.assertIn("misspelt", self.call("disasm", "k.cl", "--target=adreno-740", status=1))
        (self.folder / "k.cl").write_text(re.sub("// Function.*", "", KERNELS))
        self.assertIn("// Function: NAME", self.call("disasm", "k.cl", "--target=adreno-740", status=1))

    def test_real_operators_build_fit_and_use_no_more_private_memory_than_tvms(self):
        paths = sorted(ROOT.glob("tests/dumps/*.lowered.tir"))
        self.assertTrue(paths)
        for target in ("adreno-630", "adreno-740", "adreno-830"):
            for path in paths:
                tvms = {each["kernel"]: each for each in self.kernels_of(path.with_suffix(".cl"), "--target", target)}
                for ours in self.kernels_of(path, "--target", target):
                    with self.subTest(f"{target} {ours['kernel']}"):
                        self.assertLessEqual(ours["private_memory_bytes"], tvms[ours["kernel"]]["private_memory_bytes"])
                        self.assertLessEqual(ours["planned_group_size"], ours["max_group_size"])

    def test_float16_is_native(self):
        text = self.call("disasm", ROOT / "samples/conv_f16.tir", "--target=adreno-740")
        self.assertRegex(text, r"(mad|mul|add)\.f(16)? hr\d")


class WithoutMesa(Case):
    def test_only_an_adreno_has_such_code(self):
        self.call("devices", "-o", "gpu.json")
        profile = json.loads((self.folder / "gpu.json").read_text()) | {"name": "Mali-G78", "version": "OpenCL 3.0"}
        (self.folder / "gpu.json").write_text(json.dumps(profile))
        self.assertIn("`Mali-G78` is no Adreno", self.call("disasm", SAXPY, "--target=gpu.json", status=2))

    @unittest.skipIf(list(Path("/usr").glob("lib/*/libfreedreno_noop_drm_shim.so")), "the system has Mesa")
    def test_says_how_to_get_it(self):
        self.env["TIR2CL_MESA_DIR"] = str(self.folder)
        self.assertIn("tir2cl fetch mesa", self.call("disasm", SAXPY, "--target=adreno-740", status=3))
