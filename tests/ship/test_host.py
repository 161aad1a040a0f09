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

    def test_arithmetic_on_sizes_is_the_runtimes(self):
        source = "__kernel void put(__global long* out, long value) { *out = value; }"
        operators = ["add", "sub", "mul", "floordiv", "floormod", "div", "mod", "shl", "shr"]
        launches = [
            {"kernel": "put", "args": ["out", {"dtype": "int64", "value": [name, "a", "b"]}], "global": [1]}
            for name in operators
        ]
        steps = [{"if": ["eq", "op", index], "then": [launch]} for index, launch in enumerate(launches)]
        self.write_program({"put": source}, [buffer("out", "int64", [1])], steps)
        self.build("f.cl")
        (self.folder / "out").write_bytes(bytes(8))
        low, high = -(2**63), 2**63 - 1
        for name, a, b, expected in [
            ("add", high - 1, 1, high), ("add", high, 1, None), ("add", low, -1, None),
            ("sub", -1, high, low), ("sub", 0, low, None),
            ("mul", -(2**32), 2**31, low), ("mul", 2**32, 2**31, None), ("mul", low, -1, None), ("mul", -1, low, None),
            ("floordiv", -7, 2, -4), ("floordiv", low, -1, None), ("div", 1, 0, None), ("mod", low, -1, None),
            ("floormod", low, high, high - 1),
            ("shl", -1, 62, -(2**62)), ("shl", 2, 62, None), ("shl", 0, 64, None),
            ("shr", low, 63, -1), ("shr", 1, 64, None),
        ]:  # fmt: skip
            with self.subTest(f"{name} {a} {b}"):
                sizes = {"a": a, "b": b, "op": operators.index(name)}
                fails = expected is None
                self.call("out", *map(str, sizes.values()), program="./host", status=3 * fails)
                flags = [f"--size={size}={value}" for size, value in sizes.items()]
                self.call("run", "f.cl", *flags, "--out=out=out.npy", status=1 * fails)
                if not fails:
                    self.assertEqual(np.fromfile(self.folder / "out.out", np.int64)[0], expected)
                    self.assertEqual(np.load(self.folder / "out.npy")[0], expected)

    def test_sizes_that_make_no_sense_are_refused(self):
        kernel = "__kernel void k(__global float* t) { t[0] = 1; }"
        steps = [{"kernel": "k", "args": ["t"], "global": [1]}]
        self.write_program({"k": kernel}, [], steps, [buffer("t", "float32", ["m", "n"])])
        self.build("f.cl")
        self.call("2", "3", program="./host")
        for m, n, message in [
            ("-2", "-3", "negative extent"),
            (str(2**62 + 1), "1", "sizing failed"),
            (str(2**62 + 1), "4", "no 64-bit value"),
            ("2", "three", "not an integer"),
            ("2", str(2**64 + 3), "not an integer"),
        ]:
            self.assertIn(message, self.call(m, n, program="./host", status=3))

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
