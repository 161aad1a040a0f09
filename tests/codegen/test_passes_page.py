"""Holds docs/passes.md to what the compiler prints, and to the passes that it runs."""

import re
import shlex
import subprocess

from harness import ROOT, TIR2CL, Case

PAGE = (ROOT / "docs/passes.md").read_text()


class PassesPage(Case):
    def test_each_listing_is_what_its_command_prints(self):
        (self.folder / "blur.tir").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
        steps = re.findall(r"```sh\ntir2cl ([^\n]*)\n```\n\n```\w*\n(.*?)```", PAGE, re.DOTALL)
        self.assertEqual(len(steps), PAGE.count("```sh"))
        self.maxDiff = None
        for command, shown in steps:
            with self.subTest(command):
                printed = subprocess.check_output([TIR2CL, *shlex.split(command)], cwd=self.folder, text=True)
                self.assertEqual(re.sub(r"(?m)^//.*\n", "", printed).strip(), shown.strip())

    def test_the_tables_have_the_passes_of_the_pipeline_in_order(self):
        pipeline = (ROOT / "codegen/pipeline.cpp").read_text()
        called = re.findall(r"(?m)passes\.run\((\w+)|^ +(\w+)\(passes\.function\);", pipeline)
        run = [first or second for first, second in called]
        listed = re.findall(r"(?m)^\| \[`(\w+)`\]", PAGE[: PAGE.index("## Printing")])
        self.assertEqual(listed, run)

    def test_each_pass_links_to_the_file_that_defines_it(self):
        links = re.findall(r"\[`(\w+)`\]\(\.\./([\w/.]+)\)", PAGE)
        self.assertGreater(len(links), 40)
        for name, path in links:
            self.assertRegex((ROOT / path).read_text(), rf"(?m)^[\w:]+ {name}\(", f"{path} does not define {name}")
