"""What the tests of this folder share."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
TIR2CL = Path(os.environ.get("TIR2CL", ROOT / "build/bin/tir2cl"))
SAXPY = ROOT / "samples/embed/saxpy.cl"
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2"]


def buffer(name, dtype, shape, **more):
    return {"name": name, "dtype": dtype, "shape": shape, "memory": "buffer", **more}


def dump_of(count):
    """TIR with that many different functions."""
    return "".join(
        f"""
@T.prim_func
def row_sums_{index}(A: T.Buffer((64, {index + 8}), "float32"), B: T.Buffer((64,), "float32")):
    i = T.launch_thread("threadIdx.x", 64)
    B[i] = T.float32(0)
    for k in range({index + 8}):
        B[i] = B[i] + A[i, k]
"""
        for index in range(count)
    )


def assert_all_done(report, count):
    """`report` is the JSON of `check` or `tune`."""
    done = [each.get("status") == "passed" or each.get("tuned_us", 0) > 0 for each in report["functions"]]
    assert done == [True] * count, done


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Case(unittest.TestCase):
    """Runs tir2cl in a folder of the test's own, which also holds its cache."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        self.env = {**os.environ, "TIR2CL_CACHE_DIR": str(self.folder / "cache")}

    def start(self, *words, program=TIR2CL):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen([program, *words], cwd=self.folder, env=self.env, **pipes)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        """Gives all that the process printed, but for the lines of progress that a slow machine adds."""
        output = re.sub("(?m)^tir2cl: progress: .*\n", "", "".join(process.communicate(timeout=120)))
        self.assertEqual(process.returncode, status, output)
        return output

    def call(self, *words, status=0, program=TIR2CL):
        return self.finish(self.start(*words, program=program), status)

    def install(self, name, script):
        """Puts a program first on the PATH."""
        path = self.folder / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(script)
        path.chmod(0o755)
        self.env["PATH"] = f"{path.parent}:{self.env['PATH']}"

    def attach_phone(self):
        """Has `--remote=adb` reach this machine."""
        self.install("adb", Path(__file__).with_name("fake_adb.py").read_text())
        self.phone = self.folder / "phones/one"
        self.phone.mkdir(parents=True)
        self.env["FAKE_ADB"] = str(self.phone.parent)
        self.env.pop("ANDROID_SERIAL", None)

    def use_driver(self, oddity):
        library = self.folder / "odd.so"
        source = Path(__file__).with_name("odd_driver.c")
        self.call(
            "-shared", "-fPIC", f"-D{oddity}", source, "-o", library, "-Wl,--no-as-needed", "-lOpenCL", program="cc"
        )
        self.env["TIR2CL_OPENCL_LIBRARY"] = str(library)

    def write_program(self, kernels, params, steps, temporaries=(), name="f"):
        """Writes `f.cl` and its plan."""
        function = {"name": name, "params": params, "temporaries": temporaries, "steps": steps}
        (self.folder / "f.cl").write_text("".join(f"// Function: {k}\n{text}\n" for k, text in kernels.items()))
        (self.folder / "f.plan.json").write_text(json.dumps({"format": 1, "functions": [function]}))

    def write_endless_program(self):
        source = "__kernel void endless(__global volatile int* A) { while (A[0] >= 0) {} }"
        self.write_program(
            {"endless": source}, [buffer("A", "int32", [1])], [{"kernel": "endless", "args": ["A"], "global": [1]}]
        )

    def write_crashing_program(self):
        source = "__kernel void wild(__global int* A) { A[(ulong)A[0] + (1ul << 44)] = 1; }"
        self.write_program(
            {"wild": source}, [buffer("A", "int32", [1])], [{"kernel": "wild", "args": ["A"], "global": [1]}]
        )

    def start_saxpy(self, *words, out="out.npy"):
        if not (self.folder / "x.npy").exists():
            np.save(self.folder / "x.npy", np.arange(100_000, dtype=np.float32))
        return self.start("run", SAXPY, "--in=a=2", "--in=x=x.npy", "--in=2=x.npy", f"--out=y={out}", *words)

    def check_saxpy(self, *words):
        output = self.finish(self.start_saxpy(*words))
        self.assert_saxpy_result("out.npy")
        return output

    def assert_saxpy_result(self, name):
        np.testing.assert_array_equal(np.load(self.folder / name), 3 * np.load(self.folder / "x.npy"))
        (self.folder / name).unlink()
