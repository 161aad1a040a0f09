"""Runs a function of attention as it was written, and as `-O3` writes it."""

import json
from pathlib import Path

import numpy as np

from calls import Call
from harness import Case

FOLDER = Path(__file__).parent
RAISED = "this is attention"
ADRENO = "--target=adreno-740"


class AttentionCase(Case):
    def arguments(self, path, rows, keys, **scalars):
        self.call(path, "-o", "plain.cl")
        plan = json.loads((self.folder / "plain.plan.json").read_text())
        return Call(plan["functions"][0]["params"], rows, keys, **scalars)

    def results(self, path, call, *flags):
        self.call("run", path, *call.flags(self.folder), "--out=output=output.npy", "--out=lse=lse.npy", *flags)
        return np.load(self.folder / "output.npy"), np.load(self.folder / "lse.npy")

    def scheduled(self, path, target=ADRENO):
        """Saves the function that `-O3` makes, and gives its path and the notes."""
        process = self.start(path, "-O3", target, "--explain", "--dump-ir=scheduled")
        text, notes = process.communicate(timeout=120)
        self.assertEqual(process.returncode, 0, notes)
        (self.folder / "scheduled.tir").write_text(text)
        return self.folder / "scheduled.tir", notes

    def assert_close(self, actual, expected):
        for ours, theirs in zip(actual, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=2e-7 if ours.dtype == np.float32 else 2e-3, atol=2e-3)

    def assert_same_meaning(self, path, call, target=ADRENO):
        """The interpreter fails on a race or on a read of unwritten memory, so this also tests the barriers."""
        scheduled, notes = self.scheduled(path, target)
        self.assertIn(RAISED, notes)
        expected = self.results(path, call, "--device=reference")
        self.assert_close(self.results(scheduled, call, "--device=reference"), expected)
        return expected
