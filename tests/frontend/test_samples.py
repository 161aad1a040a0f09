"""The samples through `fmt`, and as editors and Windows save them."""

import os
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIR2CL = os.environ.get("TIR2CL", ROOT / "build/bin/tir2cl")
SAMPLES = {path.name: path.read_text(encoding="utf-8") for path in sorted((ROOT / "samples").glob("*.tir"))}


def saved_forms(text):
    windows = "# déjà vu\r\n" + text.replace("\n", "\r\n")
    return {
        "UTF-8 with a mark": windows.encode("utf-8-sig"),
        "UTF-16": ("\ufeff" + windows).encode("utf-16-le"),
        "big-endian UTF-16": ("\ufeff" + windows).encode("utf-16-be"),
        "Windows-1252": windows.encode("cp1252", "replace"),
        "carriage returns": text.replace("\n", "\r").encode(),
        "tabs": text.replace("    ", "\t").encode(),
        "a tab for eight spaces": text.replace(" " * 8, "\t").encode(),
        "no last line end": text.rstrip().encode(),
    }


class SamplesTest(unittest.TestCase):
    def call(self, *words, text):
        done = subprocess.run(
            [TIR2CL, *words, "-"],
            input=text,
            capture_output=True,
            timeout=60,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_fmt_is_a_fixed_point_and_keeps_the_kernels(self):
        self.assertTrue(SAMPLES)
        for name, text in SAMPLES.items():
            with self.subTest(name):
                printed = self.call("fmt", text=text.encode())
                self.assertEqual(self.call("fmt", text=printed), printed)
                self.assertEqual(
                    self.call("compile", text=printed).count(b"__kernel"),
                    self.call("compile", text=text.encode()).count(b"__kernel"),
                )

    def test_every_stage_reads_back(self):
        for name, text in SAMPLES.items():
            for stage in ["parsed", "lowered", "optimized", "final"]:
                with self.subTest(name, stage=stage):
                    dumped = self.call("compile", "--dump-ir", stage, text=text.encode())
                    self.assertIn(dumped, self.call("fmt", text=dumped))

    def test_every_way_of_saving_reads_the_same(self):
        for name, text in SAMPLES.items():
            expected = self.call("fmt", text=text.encode())
            for form, saved in saved_forms(text).items():
                with self.subTest(name, form=form):
                    self.assertEqual(self.call("fmt", text=saved), expected)
