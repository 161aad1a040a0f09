"""`--remote rpc://`, against TVM's own tracker and servers on the loopback interface."""

import contextlib
import ctypes
import importlib.util
import json
import os
import signal
import socket
import subprocess
import sys
import unittest

import numpy as np

from harness import TIR2CL, Case, assert_all_done, dump_of, wait_until

# Each prints its port, and then serves until it is killed.
TRACKER = """
import signal
from tvm.rpc import tracker
running = tracker.Tracker("127.0.0.1", port=19190, port_end=19990, silent=True)
print(running.port, flush=True)
signal.pause()
"""

SERVER = """
import signal, sys
from tvm import rpc
tracker = "127.0.0.1", int(sys.argv[1])
running = rpc.Server("127.0.0.1", port=20190, port_end=20990, key="phone", tracker_addr=tracker, silent=True)
print(running.port, flush=True)
signal.pause()
"""


@unittest.skipUnless(importlib.util.find_spec("tvm"), "needs TVM")
class Farm(Case):
    def setUp(self):
        super().setUp()
        self.env["TIR2CL_PYTHON"] = sys.executable
        self.tracker, self.port = self.start_service(TRACKER, "tracker")
        self.remote = f"--remote=rpc://127.0.0.1:{self.port}/phone"

    def start_service(self, script, name, *words):
        """A server's cache is in the folder `name`, and it sees none of our settings."""
        env = {key: value for key, value in os.environ.items() if not key.startswith("TIR2CL")}
        process = subprocess.Popen(
            [sys.executable, "-c", script, *words],
            env=env | {"XDG_CACHE_HOME": str(self.folder / name)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.addCleanup(self.stop_service, process)
        return process, int(process.stdout.readline())

    @staticmethod
    def stop_service(process):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()

    def start_server(self, name):
        return self.start_service(SERVER, name, str(self.port))[0]

    def wait_until_free(self, count):
        from tvm import rpc

        tracker = rpc.connect_tracker("127.0.0.1", self.port)
        wait_until(lambda: tracker.summary()["queue_info"].get("phone", {}).get("free") == count)
        tracker.close()

    def test_one_server(self):
        self.start_server("one")
        self.wait_until_free(1)
        self.env["TIR2CL_CACHE_MB"] = "0"
        self.check_saxpy(self.remote)
        self.assertTrue((self.folder / "one/pocl").exists())
        self.assertFalse((self.folder / "one/tir2cl").exists())
        self.assertIn("keys are phone", self.call("devices", self.remote + "s", status=3))

        # A kernel that hangs or crashes must not keep the server from the next user.
        self.write_endless_program()
        self.assertRegex(self.call("run", "f.cl", self.remote, "--timeout=3", status=3), "hung while .* `endless`")
        self.wait_until_free(1)
        self.write_crashing_program()
        self.assertRegex(self.call("run", "f.cl", self.remote, status=3), "crashed while .* kernel `wild`")
        self.wait_until_free(1)

        self.stop_service(self.tracker)
        self.assertIn("Connection refused", self.call("devices", self.remote, status=3))

    def test_a_stopped_server_costs_only_its_work_in_hand(self):
        self.start_server("kept")
        (self.folder / "dump.tir").write_text(dump_of(8))
        for command in (["check"], ["tune", "--trials=2", "--records=records"]):
            with self.subTest(command[0]):
                server = self.start_server(command[0])
                self.wait_until_free(2)
                process = self.start(*command, "dump.tir", self.remote, "--json")
                # It has begun to build its second kernel, so it is at work.
                cache = self.folder / command[0]
                wait_until(lambda cache=cache: len(list(cache.glob("pocl/*/*/*/program.bc"))) > 1)
                self.assertIsNone(process.poll())
                self.stop_service(server)
                output, errors = process.communicate(timeout=120)
                self.assertEqual(process.returncode, 0, errors)
                assert_all_done(json.loads(output), 8)


class WithoutTvm(Case):
    def test_refuses_a_malformed_remote(self):
        for remote in ("rpc:", "rpc://", "rpc://host/key", "rpc://:1/key", "rpc://host:1/", "rpc://host:70000/key"):
            self.assertIn("rpc://HOST:PORT/KEY", self.call("devices", "--remote", remote, status=2))

    def test_says_which_python_lacks_tvm(self):
        self.install("bare-python", f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n')
        self.env["TIR2CL_PYTHON"] = "bare-python"
        with socket.create_server(("127.0.0.1", 0)) as ours:
            remote = f"--remote=rpc://127.0.0.1:{ours.getsockname()[1]}/key"
            self.assertRegex(self.call("devices", remote, status=3), "import TVM.*\nhelp: set")

    @unittest.skipIf(b"libasan" in subprocess.check_output(["ldd", TIR2CL]), "Python cannot load a sanitised library")
    def test_the_library_has_the_calling_convention_of_older_releases(self):
        data, shape = np.zeros(64, np.uint8), np.array([64], np.int64)
        # A DLTensor: data, device, rank and type, shape, strides, offset.
        tensor = np.array([data.ctypes.data, 1, 1, shape.ctypes.data, 0, 0], np.int64)
        values, types = (ctypes.c_int64 * 4)(0, tensor.ctypes.data, 0, 5), (ctypes.c_int * 4)(0, 7, 0, 0)
        size, size_type = ctypes.c_int64(), ctypes.c_int(-1)
        exchange = ctypes.CDLL(TIR2CL.with_name("tir2cl-runner.so")).tir2cl_packed_exchange
        self.assertEqual(exchange(values, types, 4, ctypes.byref(size), ctypes.byref(size_type), None), 0)
        self.assertEqual(size_type.value, 0)
        self.assertRegex(data[: size.value].tobytes(), rb"^tir2cl-runner protocol \d+\n$")
