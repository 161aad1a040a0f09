"""The functions that the tests of this folder edit."""

import json

from harness import Case

# Two kernels, at lines 4 and 6: Y = (3 X) W, in float16.
DENSE = """\
@T.prim_func
def dense(X: T.Buffer((1024,), "float16"), W: T.Buffer((32768,), "float16"), Y: T.Buffer((32,), "float16")):
    scaled = T.decl_buffer((1024,), "float16")
    with T.launch_thread("blockIdx.x", 1024) as i:
        scaled[i] = X[i] * T.float16(3)
    with T.launch_thread("threadIdx.x", 32) as row:
        total = T.decl_buffer((1,), "float16", scope="local")
        total[0] = T.float16(0)
        for k in range(1024):
            total[0] = total[0] + scaled[k] * W[row * 1024 + k]
        Y[row] = total[0]
"""

RACE = DENSE.replace("scaled[i] =", "scaled[i // 2 * 2] =")

ENDLESS = """\
@T.prim_func
def endless(Y: T.Buffer((1,), "int32")):
    i = T.launch_thread("threadIdx.x", 1)
    Y[0] = 1
    while Y[0] != 0:
        Y[0] = Y[0] + 2
"""


class ProgramCase(Case):
    def setUp(self):
        super().setUp()
        self.write("dense.tir", DENSE)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def results(self, *words, status=0):
        """The `functions` of a command's JSON."""
        process = self.start(*words, "--json")
        output, errors = process.communicate(timeout=120)
        self.assertEqual(process.returncode, status, output + errors)
        return json.loads(output)["functions"]

    def miscompile(self, source, old, new):
        """Writes `bad.cl` and its plan: what `source` compiles to once `old` is replaced by `new`."""
        self.call(self.write("wrong.tir", source.replace(old, new)), "-o", "bad.cl")
        return "bad.cl"
