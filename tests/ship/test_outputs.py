"""No command that writes can lose a file: not to a full disk, a kill, or an output that is one of its inputs."""

import signal
import sys

import numpy as np

from harness import TIR2CL, Case

TIR = """
@T.prim_func
def f(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
    i = T.launch_thread("threadIdx.x", 8)
    B[i] = A[i] + T.float32(1)
"""

# The last word takes the output's name.
WRITERS = [
    "compile f.tir --records=records --output=",
    "compile f.tir --records=records --dump-ir=parsed --output=",
    "fmt f.tir --output=",
    "run f.tir --records=records --in=A=a.npy --remote=adb --out=B=",
    "run k.cl --remote=adb --out=B=",
    "tune f.tir --in=A=a.npy --trials=1 --jobs=1 --remote=adb --output=",
    "tune f.tir --trials=1 --jobs=1 --remote=adb --tir=",
    "host f.tir --records=records --output=",
    "host k.cl --output=",
    "precompile k.cl --records=records --remote=adb --output=",
    "check f.tir --kernels=k.cl --records=records --expect=B=a.npy --remote=adb --junit=",
    "bench k.cl --records=records --in=A=a.npy --time=0 --warmup=0 --remote=adb --trace=",
    "disasm k.cl --records=records --format=binary --remote=adb --output=",
]

# Runs a command whose writes stop at a size. SIGXFSZ then kills it, or else the write fails as on a full disk.
LIMITED = """
import os, resource, signal, sys
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]), resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
os.execv(sys.argv[3], sys.argv[3:])
"""


class Outputs(Case):
    def setUp(self):
        super().setUp()
        self.attach_phone()
        (self.folder / "f.tir").write_text(TIR)
        (self.folder / "records").write_text("\n")
        np.save(self.folder / "a.npy", np.zeros(8, np.float32))
        self.call("f.tir", "-o", "k.cl")

    def files(self, pattern="*"):
        return {path.name: path.read_bytes() for path in self.folder.glob(pattern) if path.is_file()}

    def call_limited(self, command, size, kills):
        words = ["-c", LIMITED, "SIG_DFL" if kills else "SIG_IGN", str(size), TIR2CL, *command.split()]
        return self.call(*words, program=sys.executable, status=-signal.SIGXFSZ if kills else 1)

    def test_a_full_disk_or_a_kill_in_mid_write_changes_nothing(self):
        for name in ("old.x", "old.h", "old.plan.json", "old.tvm_meta.json"):
            (self.folder / name).write_text("old")
        before = self.files()
        for command in WRITERS:
            with self.subTest(command):
                self.assertIn("cannot write `old.x`", self.call_limited(command + "old.x", 50, kills=False))
                self.assertEqual(self.files(), before)
                self.call_limited(command + "old.x", 50, kills=True)
                (partial,) = self.folder.glob(".tir2cl-partial-*")
                partial.unlink()
                self.assertEqual(self.files(), before)

    def test_a_failure_on_a_later_file_keeps_the_earlier_ones(self):
        before = self.files()
        (self.folder / "f.tir").write_text(TIR.replace("+", "-"))
        self.assertIn("k.plan.json", self.call_limited("f.tir -o k.cl", len(before["k.cl"]), kills=False))
        self.assertEqual(self.files() | {"f.tir": before["f.tir"]}, before)

    def test_a_record_that_is_cut_off_costs_only_itself(self):
        tune = "tune f.tir --trials=1 --jobs=1 --remote=adb --records=records"
        self.call(*tune.split())
        kept = self.files()["records"]
        self.call_limited(f"{tune} --build-options=-w", len(kept) + 50, kills=False)
        self.assertTrue(self.files()["records"].startswith(kept))
        self.assertIn("(recorded)", self.call(*tune.split()))
        self.assertIn("1 tried", self.call(*tune.split(), "--build-options=-w"))
        self.assertIn("(recorded)", self.call(*tune.split(), "--build-options=-w"))

    def test_no_output_replaces_an_input_under_any_name(self):
        inputs = {"f.tir": "f.tir", "records": "records", "a.npy": "a.npy"}
        inputs |= dict.fromkeys(["k.cl", "k.plan.json", "k.tvm_meta.json"], "k.cl")
        for name in inputs:
            (self.folder / f"soft-{name}").symlink_to(name)
            (self.folder / f"hard-{name}").hardlink_to(self.folder / name)
        before = self.files()
        for command in WRITERS:
            names = [name for name, word in inputs.items() if word in command]
            for index, name in enumerate(names * 3):
                output = ["./", "soft-", "hard-"][index // len(names)] + name
                with self.subTest(command + output):
                    self.assertIn("would overwrite", self.call(*(command + output).split(), status=2))
        self.assertEqual(self.files(), before)

    def test_no_file_beside_an_output_replaces_an_input(self):
        for command, name in [
            ("compile {} -o x.cl", "x.plan.json"),
            ("compile {} -o x.cl", "x.tvm_meta.json"),
            ("compile f.tir --records {} -o x.cl", "x.plan.json"),
            ("tune {} -o x.cl", "x.tvm_meta.json"),
            ("tune f.tir --records {} -o x.cl", "x.plan.json"),
            ("host {} -o x.c", "x.h"),
        ]:
            with self.subTest(command):
                text = "\n" if "--records" in command else TIR
                (self.folder / name).write_text(text)
                self.assertRegex(self.call(*command.format(name).split(), status=2), "would overwrite|two outputs")
                self.assertEqual((self.folder / name).read_text(), text)

    def test_dev_stdout_adds_to_a_log(self):
        (self.folder / "log").write_text("earlier\n")
        self.call("-c", '"$0" check f.tir --device=reference --junit /dev/stdout >> log', TIR2CL, program="sh")
        self.assertRegex((self.folder / "log").read_text(), r"(?s)^earlier\nf: passed.*<\?xml.*</testsuites>\n$")

    def test_a_generated_main_keeps_its_earlier_result(self):
        self.call("host", "k.cl", "-o", "host.c", "--main")
        self.call("host.c", "-o", "host", "-lOpenCL", program="cc")
        (self.folder / "b").write_bytes(bytes(32))
        (self.folder / "b.out").write_text("old")
        (self.folder / "b.out.tir2cl-partial").symlink_to("/dev/full")
        self.assertIn("cannot write b.out", self.call("b", "b", program="./host", status=1))
        self.assertEqual(self.files("b.*"), {"b.out": b"old"})
