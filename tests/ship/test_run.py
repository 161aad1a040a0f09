"""`run`, `devices`, `disasm` and the command line around them."""

import json
import shutil
from pathlib import Path

import numpy as np

from harness import SAXPY, Case, buffer, is_running, wait_until


class Run(Case):
    def test_takes_names_positions_and_literals(self):
        self.assertEqual(self.check_saxpy(), "")

    def test_summarises_outputs_only(self):
        np.save(self.folder / "v.npy", np.array([1, -2, np.nan], np.float32))
        output = self.call("run", SAXPY, "--in", "a=0.5", "--in", "x=v.npy", "--in", "y=v.npy")
        self.assertEqual(output, "y: float32[3], from -3 to 1.5, 1 NaN\n  1.5 -3 nan\n")

    def test_agrees_with_numpy_on_every_form_of_file(self):
        dtypes = ["?", "i1", "u1", ">i2", "u2", "i4", ">u4", ">i8", "u8", ">f2", "f4", ">f8"]
        shapes = [(2, 3, 4), (), (5,), (0, 3), (3, 2)]
        arrays = [
            np.random.default_rng(i).uniform(0, 100, shapes[i % 5]).astype(t, order="CF"[i % 4 < 2])
            for i, t in enumerate(dtypes)
        ]
        words = []
        for index, array in enumerate(arrays):
            with open(self.folder / f"{index}.npy", "wb") as file:
                np.lib.format.write_array(file, array, version=(1 + index % 3, 0))
            words += [f"--in={index}={index}.npy", f"--out={index}={index}.out.npy"]
        self.write_program({}, [buffer(f"p{i}", a.dtype.name, a.shape) for i, a in enumerate(arrays)], [])
        self.call("run", "f.cl", *words)
        for index, array in enumerate(arrays):
            saved = np.load(self.folder / f"{index}.out.npy")
            self.assertEqual(
                (saved.dtype.name, saved.shape, saved.tolist()), (array.dtype.name, array.shape, array.tolist())
            )

    def test_refuses_with_the_right_status_and_keeps_files(self):
        np.save(self.folder / "wide.npy", np.zeros(3))
        (self.folder / "old.npy").write_text("old")
        for words, status, message in [
            (["--in", "x=wide.npy"], 1, "`x` must be float32[n], but is given float64[3]"),
            (["--in", "x=missing.npy"], 1, "cannot read `missing.npy`"),
            (["--in", "z=wide.npy"], 1, "are `a`, `x`, `y`"),
            ([], 1, "--size n=N"),
            (["--size", "m=1"], 1, "has no size `m`"),
            (["--function", "other"], 1, "one of `saxpy`"),
            (["--size", "n=1", "--build-options", "-Dx=("], 1, "kernel `saxpy_kernel` does not build"),
            (["--in", "x"], 2, "NAME=VALUE"),
            (["--in", "x=old.npy"], 2, "would overwrite"),
            (["--unknown"], 2, "tir2cl run --help"),
            (["--device", "no such device"], 3, "no OpenCL device has"),
        ]:
            with self.subTest(words):
                self.assertIn(message, self.call("run", SAXPY, "--out", "y=old.npy", *words, status=status))
                self.assertEqual((self.folder / "old.npy").read_text(), "old")

    def test_a_build_log_points_into_the_edited_file(self):
        kernels = {"good": "__kernel void good() {}", "bad": "__kernel void bad() {\n  misspelt;\n}"}
        self.write_program(kernels, [], [{"kernel": "bad", "args": [], "global": [1]}])
        self.assertIn("f.cl:5:3", self.call("run", "f.cl", status=1))

    def test_the_driver_does_not_outlive_a_killed_command(self):
        self.write_endless_program()
        process = self.start("run", "f.cl")
        tasks = Path(f"/proc/{process.pid}/task")
        child = wait_until(lambda: "".join(path.read_text() for path in tasks.glob("*/children")).strip())
        wait_until(lambda: len(list(Path(f"/proc/{child}/task").iterdir())) > 2)
        process.kill()
        self.finish(process, -9)
        wait_until(lambda: not is_running(child))


class Commands(Case):
    def test_help_and_version(self):
        self.assertIn("disasm", self.call("--help"))
        self.assertIn("--out", self.call("run", "--help"))
        self.assertRegex(self.call("--version"), r"^tir2cl \d+\.\d+\.\d+\n$")
        self.assertIn("neither a command nor a file", self.call("rnu", status=2))

    def test_a_device_is_found_in_any_letter_case(self):
        name = json.loads(self.call("devices", "--json"))[0]["name"]
        self.assertIn(name, self.call("devices", "--device", name[3:].swapcase()))

    def test_a_missing_library_is_named(self):
        self.env["TIR2CL_OPENCL_LIBRARY"] = "/missing/libOpenCL.so"
        self.assertIn("tried /missing/libOpenCL.so", self.call("devices", status=3))

    def test_disassembles_any_source(self):
        if not shutil.which("objdump") or "Portable" not in self.call("devices"):
            self.skipTest("needs PoCL and objdump")
        source = "".join(f"__kernel void {name}(__global int* A) {{ A[0] = VALUE; }}\n" for name in ("one", "two"))
        (self.folder / "any.cl").write_text(source)
        words = ["disasm", "any.cl", "--device=portable", "--build-options", "-DVALUE=0x1234"]
        listing = self.call(*words)
        for expected in (
            "// kernel one: work-groups of up to",
            "// kernel two:",
            "_pocl_kernel_two_workgroup",
            "0x1234",
        ):
            self.assertIn(expected, listing)
        self.call(*words, "--format=binary", "-o", "any.bin")
        self.assertTrue((self.folder / "any.bin").read_bytes().startswith(b"poclbin"))
        self.assertIn("gives no PTX", self.call(*words, "--format=ptx", status=3))
