"""What the tests of this folder share."""

import json
import os
import re

from harness import ROOT, Case

SOFTMAX = ROOT / "samples/softmax.tir"
MODEL = ROOT / "samples/model/residual.tir"
BRIEFLY = ["--warmup=0", "--time=0.01"]
SCALE = """@T.prim_func
def scale(A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "float32")):
    i = T.launch_thread("threadIdx.x", 64)
    B[i] = A[i] * T.float32(2)
"""


class PageCase(Case):
    """Has no Mesa unless a test asks for it, since Mesa takes seconds."""

    def setUp(self):
        super().setUp()
        self.env["TIR2CL_MESA_DIR"] = str(self.folder / "no-mesa")
        self.page = self.folder / "page.html"

    def use_mesa(self):
        del self.env["TIR2CL_MESA_DIR"]
        self.env |= {name: value for name, value in os.environ.items() if name == "TIR2CL_MESA_DIR"}

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_bytes(os.fsencode(text))
        return name

    def report(self, *words, status=0):
        """Gives the data of the page that the command writes."""
        self.call(*words, "--html", self.page, status=status)
        return json.loads(re.search(r'type="application/json">(.*?)</script>', self.page.read_text())[1])
