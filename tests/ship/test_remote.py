"""`--remote`, against a scripted adb and a real sshd on the loopback interface."""

import json
import os
import re
import shutil
import signal
import socket
import unittest
from pathlib import Path

from harness import Case, assert_all_done, dump_of, is_running, wait_until

SSHD = shutil.which("sshd", path="/usr/sbin:" + os.environ["PATH"])


class Adb(Case):
    def setUp(self):
        super().setUp()
        self.attach_phone()

    def connections(self):
        log = self.phone / "connections"
        return [int(pid) for pid in log.read_text().split()] if log.exists() else []

    def runner_on(self, phone):
        """The process of the phone's latest runner, once that has built a kernel."""
        wait_until(lambda: list(phone.glob("pocl/*/*/*/program.bc")))
        pid = (phone / "connections").read_text().split()[-1]
        while not Path(f"/proc/{pid}/exe").resolve().name.startswith("runner-"):
            (pid,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(pid)

    def unplug(self, phone):
        runner = self.runner_on(phone)
        (phone / "unplugged").touch()
        os.kill(runner, signal.SIGKILL)

    def test_pushes_once_and_connects_once_per_command(self):
        self.check_saxpy("--remote=adb")
        (runner,) = self.phone.glob("tir2cl/runner-*")
        pushed = runner.stat()
        self.check_saxpy("--remote=adb:one")
        self.assertEqual(runner.stat().st_ino, pushed.st_ino)
        self.assertEqual(len(self.connections()), 2)
        runner.write_bytes(b"cut short")
        self.check_saxpy("--remote=adb")

    def test_a_push_leaves_the_four_runners_that_were_used_last(self):
        home = self.phone / "tir2cl"
        home.mkdir()
        for age, name in enumerate(["runner-a", "runner-b", "runner-c", "runner-d", "runner-e.123", "notes"]):
            (home / name).touch()
            os.utime(home / name, (0, 100 - age))
        self.call("devices", "--remote=adb")
        (ours,) = [path for path in home.iterdir() if path.stat().st_size]
        self.assertEqual(
            {path.name for path in home.iterdir()}, {ours.name, "runner-a", "runner-b", "runner-c", "notes"}
        )
        os.utime(ours, (0, 0))
        self.call("devices", "--remote=adb")
        self.assertGreater(ours.stat().st_mtime, 100)

    def test_several_phones(self):
        odd = "two; touch forged $(touch forged)"
        (self.phone.parent / odd).mkdir()
        self.assertIn("more than one device", self.call("devices", "--remote=adb", status=3))
        self.assertIn("'three' not found", self.call("devices", "--remote=adb:three", status=3))
        listing = self.call("devices", "--remote=adb:one", f"--remote=adb:{odd}")
        self.assertIn("(adb:one)", listing)
        self.assertIn(f"(adb:{odd})", listing)
        self.call("devices", "--remote=adb:one", "--device=$(touch forged)", status=3)
        self.assertFalse((self.folder / "forged").exists())

    def test_settings_reach_the_phone(self):
        self.env["TIR2CL_CACHE_MB"] = "0"
        self.check_saxpy("--remote=adb")
        self.assertFalse((self.phone / "tir2cl/binaries").exists())
        self.env["TIR2CL_OPENCL_LIBRARY"] = " no such; $(touch forged) 'library\\"
        self.assertIn("tried " + self.env["TIR2CL_OPENCL_LIBRARY"], self.call("devices", "--remote=adb", status=3))
        self.assertFalse((self.folder / "forged").exists())

    def test_all_takes_the_phones_of_one_model(self):
        self.use_driver("IS_AN_ADRENO")
        self.phone.rmdir()
        self.assertIn("finds no phone", self.call("devices", "--remote=adb:all", status=3))
        states = {"640a": None, "650a": None, "650b": None, "650c": "device model:Tablet", "650d": "unauthorized"}
        for serial, state in states.items():
            (self.phone.parent / serial).mkdir()
            if state:
                (self.phone.parent / serial / "state").write_text(state)
        output = self.call("devices", "--remote=adb:all")
        self.assertEqual(re.findall(r"Adreno\(TM\) \d+ \(adb:(\w+)\)", output), ["650a", "650b"])
        self.assertEqual(re.findall(r"`adb:(\w+)` is left out", output), ["640a", "650c", "650d"])
        self.assertIn("Adreno(TM) 640 (adb:640a)", self.call("devices", "--remote=adb:all", "--device=640"))

    def test_a_lost_phone_costs_only_its_work_in_hand(self):
        (self.folder / "dump.tir").write_text(dump_of(8))
        for command in (["check"], ["tune", "--trials=2", "--records=records"]):
            with self.subTest(command[0]):
                (second := self.phone.parent / command[0]).mkdir()
                process = self.start(*command, "dump.tir", "--remote=adb:all", "--json")
                self.unplug(second)
                output, errors = process.communicate(timeout=120)
                self.assertEqual(process.returncode, 0, errors)
                assert_all_done(json.loads(output), 8)

    def test_a_pulled_cable_is_a_closed_connection(self):
        self.write_endless_program()
        process = self.start("run", "f.cl", "--remote=adb")
        self.unplug(self.phone)
        self.assertRegex(self.finish(process, 3), "lost `adb` while .*: the connection closed")

    def test_a_silent_phone_that_does_not_come_back_is_lost(self):
        self.write_endless_program()
        process = self.start("run", "f.cl", "--remote=adb", "--timeout=3")
        self.runner_on(self.phone)
        (self.phone / "unplugged").touch()
        self.assertIn("connecting again failed", self.finish(process, 3))

    def test_refuses_what_is_no_remote(self):
        for remote in ("usb", "ssh:", "ssh:-V", "adb:-d", ""):
            self.assertIn("ssh:HOST", self.call("devices", "--remote", remote, status=2))

    def test_a_killed_runner_names_the_kernel(self):
        self.write_endless_program()
        process = self.start("run", "f.cl", "--remote=adb")
        runner = self.runner_on(self.phone)

        def processor_seconds():
            return int(Path(f"/proc/{runner}/stat").read_text().split()[13]) / os.sysconf("SC_CLK_TCK")

        wait_until(lambda: processor_seconds() > 2)
        os.kill(runner, signal.SIGKILL)
        self.assertRegex(self.finish(process, 3), "`adb` crashed while .* kernel `endless`: .* died of signal 9")

    def test_a_hang_names_the_kernel_and_ends_the_runner(self):
        self.write_endless_program()
        output = self.call("run", "f.cl", "--remote=adb", "--timeout=1.5", status=3)
        self.assertRegex(output, "`adb` hung while .* kernel `endless`")
        wait_until(lambda: not is_running(self.connections()[0]))

    def test_garbage_from_the_runner_is_an_error(self):
        for reply, message in [("protocol 99", "speaks protocol 99"), ("protocol 4\\nnot a message", "garbled answer")]:
            self.install("runner", f"#!/bin/sh\nprintf 'tir2cl-runner {reply}\\n'; exec cat >&2\n")
            self.env["TIR2CL_RUNNER"] = str(self.folder / "bin/runner")
            self.assertIn(message, self.call("devices", "--remote=adb", status=3))


@unittest.skipUnless(SSHD and shutil.which("ssh"), "needs OpenSSH's client and server")
class Ssh(Case):
    def setUp(self):
        super().setUp()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        key = self.folder / "key"
        self.call("-q", "-t", "ed25519", "-N", "", "-f", key, program="ssh-keygen")
        (self.folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {key.with_suffix('.pub').read_text()}")
        (self.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\n"
            f"AuthenticationMethods publickey\nPidFile {self.folder}/sshd.pid\n"
            f"SetEnv XDG_CACHE_HOME={self.folder}/home\n"
        )
        (self.folder / "ssh_config").write_text(
            f"Host board\nHostName 127.0.0.1\nPort {port}\nIdentityFile {key}\nIdentitiesOnly yes\n"
            f"UserKnownHostsFile {self.folder}/known_hosts\nBatchMode yes\n"
        )
        self.install("ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {self.folder}/ssh_config "$@"\n')
        if os.geteuid() == 0:
            # As root, sshd insists on the empty folder that its service would have made.
            Path("/run/sshd").mkdir(exist_ok=True)
        self.server = self.start("-D", "-f", self.folder / "sshd_config", program=SSHD)
        self.addCleanup(self.stop_server)
        wait_until((self.folder / "sshd.pid").exists)

    def stop_server(self):
        self.server.terminate()
        self.server.communicate()

    def test_runs_over_a_real_connection(self):
        self.assertIn(": compiled", self.check_saxpy("--remote=ssh:board", "-v"))
        self.assertIn(": loaded from a binary", self.check_saxpy("--remote=ssh:board", "-v"))
        self.assertEqual(len(list(self.folder.glob("home/tir2cl/runner-*"))), 1)
        self.write_crashing_program()
        self.assertRegex(self.call("run", "f.cl", "--remote=ssh:board", status=3), "crashed while .* kernel `wild`")
        self.stop_server()
        self.assertIn("ssh exited with status 255", self.call("devices", "--remote=ssh:board", status=3))
