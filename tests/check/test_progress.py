"""What long work shows while it goes on. The work is a `while` that never ends, so no test waits for a result."""

import os
import pty
import subprocess

from harness import TIR2CL
from programs import DENSE, ENDLESS, ProgramCase

CHECK = ("check", "both.tir", "--device=reference", "--jobs=1", "--while-limit=100")


class Progress(ProgramCase):
    def setUp(self):
        super().setUp()
        self.write("both.tir", DENSE + ENDLESS)

    def test_a_log_gets_results_and_progress_before_the_end(self):
        process = self.enterContext(self.start(*CHECK))
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), "dense: passed\n")
        self.assertRegex(process.stderr.readline(), r"^tir2cl: progress: \d+ s, 50%, endless: interpreting\n")
        self.assertIsNone(process.poll())

    def test_a_terminal_gets_a_bar(self):
        screen, terminal = pty.openpty()
        process = subprocess.Popen([TIR2CL, *CHECK], cwd=self.folder, stdout=subprocess.DEVNULL, stderr=terminal)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        os.close(terminal)
        self.addCleanup(os.close, screen)
        shown = b""
        while b"interpreting\r" not in shown.partition(b"endless")[2]:
            shown += os.read(screen, 1000)
        self.assertRegex(shown, rb"\[#{10} {10}\] 50% \d+ s  endless: interpreting\r\x1b\[K")

    def test_short_work_shows_nothing(self):
        self.assertEqual(self.start("dense.tir", "-o", "dense.cl").communicate(), ("", ""))
