"""The C that `host` writes, compiled strictly and run."""

import numpy as np

from harness import SAXPY, STRICT, Case, buffer

KERNELS = {
    "spread": """__kernel void spread(__read_only image2d_t in, __global float* t, float scale, char twice) {
        // Text that C must keep: "quotes", \\\\ and ??/ too.
        const int i = get_global_id(0);
        t[i] = read_imagef(in, (int2)(i, 0)).x * scale * (twice ? 2 : 1);
    }""",
    "advance": """__kernel void advance(__global float* t, long add, float times) {
        t[get_global_id(0)] += add * times;
    }""",
    "store": """__kernel void store(__global const float* t, __write_only image2d_array_t out) {
        const int i = get_global_id(0);
        write_imagef(out, (int4)(0, 0, i, 0), (float4)(t[i], 1, 2, 3));
    }""",
}


class Host(Case):
    def build(self, source):
        self.call("host", source, "-o", "host.c", "--main")
        self.call(*STRICT, "host.c", "-o", "host", "-lOpenCL", program="cc")

    def test_host_loops_sizes_scalars_and_images(self):
        image = {"memory": "image2d", "image": ["n", 1], "lanes": 1, "access": "read"}
        params = [
            buffer("int */ ??/\n", "float16", ["n"], **image),
            buffer("d", "float16", [], memory="scalar"),
            buffer("NULL", "bool", [], memory="scalar"),
            buffer("self", "float32", ["n", 4], memory="image2d_array", image=[1, 1, "n"]),
        ]
        add = {"dtype": "int64", "value": ["floormod", ["sub", 0, ["shl", 1, "i"]], ["max", 5, "n"]]}
        steps = [
            {"assert": ["and", ["gt", "n", 1], ["not", ["eq", "n", 9]]], "message": 'n must be "large" %s'},
            {"let": "twice", "value": ["mul", "n", 2]},
            {"kernel": "spread", "args": [params[0]["name"], "t", {"dtype": "float32", "value": "d"}, "NULL"],
             "global": ["n"]},
            {"for": "i", "begin": 0, "end": ["ceil_log2", "twice"], "steps": [
                {"if": ["ne", "i", 1], "then": [
                    {"kernel": "advance", "args": ["t", add, {"dtype": "float32", "value": 0.5}],
                     "global": ["n"], "local": [1]}]}]},
            {"kernel": "store", "args": ["t", "self"], "global": ["n"]},
            {"return": True},
            {"kernel": "store", "args": ["t", "self"], "global": [1000]},
        ]  # fmt: skip
        self.write_program(KERNELS, params, steps, [buffer("t", "float32", ["twice"])], name="9 main()")
        self.build("f.cl")

        values = np.array([1, 2, 3], np.float16)
        values.tofile(self.folder / "in")
        np.zeros((3, 4), np.float32).tofile(self.folder / "out")
        self.call("in", "0x3800", "1", "out", "3", program="./host")
        expected = [[value + 0.5 * (-1 % 5 + -4 % 5), 1, 2, 3] for value in values]
        np.testing.assert_array_equal(np.fromfile(self.folder / "out.out", np.float32).reshape(3, 4), expected)

        np.save(self.folder / "in.npy", values)
        self.call("run", "f.cl", "--in=0=in.npy", "--in=d=0.5", "--in=NULL=true", "--out=self=out.npy")
        np.testing.assert_array_equal(np.load(self.folder / "out.npy"), expected)

        (self.folder / "in").write_bytes(bytes(2))
        (self.folder / "out").write_bytes(bytes(16))
        self.assertIn('n must be "large" %s', self.call("in", "0", "0", "out", "1", program="./host", status=3))

    def test_the_header_serves_cpp(self):
        self.call("host", SAXPY, "-o", "saxpy.c", "--prefix=my_")
        (self.folder / "app.cpp").write_text("""
            #include "saxpy.h"
            int main() {
              const float x[] = {1, 2};
              float y[] = {10, 20};
              my_saxpy_state* state = my_saxpy_create(nullptr);
              for (int call = 0; call < 2; ++call) my_saxpy_call(state, 3, x, y, 2);
              my_saxpy_destroy(state);
              return y[0] == 16 && y[1] == 32 ? 0 : 1;
            }""")
        self.call(*STRICT, "-c", "saxpy.c", program="cc")
        self.call("app.cpp", "saxpy.o", "-o", "app", "-lOpenCL", program="c++")
        self.call(program="./app")

    def test_a_function_without_kernels_compiles_cleanly(self):
        self.write_program({}, [], [])
        self.build("f.cl")
        self.call(program="./host")
