"""Runs the commands of docs/walkthrough.md, and looks for what it says they print."""

import re
import shutil
import subprocess

from harness import ROOT, TIR2CL, Case

# What depends on the device or on timing.
DEVICE_LINE = re.compile(r"^(?:Ran)? +on |\d [mu]s\b|^  kernel |the worst|rtol")


class Walkthrough(Case):
    def test_commands_print_what_the_page_shows(self):
        shutil.copytree(ROOT / "samples", self.folder / "samples")
        self.env["PATH"] = f"{TIR2CL.parent}:{self.env['PATH']}"
        blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text(), re.DOTALL)
        steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks), re.MULTILINE)
        self.assertGreater(len(steps), 5)
        for command, shown in steps:
            printed = subprocess.run(
                f"{command} 2>&1",
                shell=True,
                cwd=self.folder,
                env=self.env,
                capture_output=True,
                text=True,
                check=False,
            )
            self.assertEqual(printed.returncode, int(bool(re.search(": (different|undefined)", shown))), printed.stdout)
            for line in shown.splitlines():
                if line != "..." and not DEVICE_LINE.search(line):
                    self.assertIn(line, printed.stdout, command)
