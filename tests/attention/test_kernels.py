"""TVM's kernels of attention, scheduled anew."""

import json

import numpy as np

from running import ADRENO, FOLDER, AttentionCase

LENGTHS = 1, 2, 17, 500, 2049


class Kernels(AttentionCase):
    def desktop(self):
        """A profile of the device at hand that gets the tilings of NVIDIA's GPUs."""
        self.call("devices", "-o", "desktop.json")
        profile = json.loads((self.folder / "desktop.json").read_text())
        profile |= {"vendor": "NVIDIA Corporation", "gpu": True, "compute_units": 132, "local_memory_bytes": 49152}
        (self.folder / "desktop.json").write_text(json.dumps(profile))
        return "--target=desktop.json"

    def assert_gives_attention(self, path, call):
        """On the device, against float64. Rows that have no keys are left to the tests of meaning."""
        for actual, expected in zip(self.results(path, call), call.expected(), strict=True):
            known = ~np.isnan(expected)
            # A result in float16 must be the exact one, rounded once.
            rounding = np.spacing(np.abs(expected[known]).astype(actual.dtype)).astype(np.float64) / 2
            np.testing.assert_array_less(np.abs(actual[known] - expected[known]), rounding + 2e-5)

    def test_decoding_at_every_length(self):
        path = FOLDER / "decode.scheduled.tir"
        self.call(path, "-O3", ADRENO, "-o", "new.cl")
        for keys in *([length] for length in LENGTHS), [500, 0, 17, 1], [3, 2049, 0]:
            with self.subTest(keys):
                self.assert_gives_attention("new.cl", self.arguments(path, [1] * len(keys), keys))

    def test_prefill_at_every_length(self):
        path = FOLDER / "ragged.scheduled.tir"
        self.call(path, "-O3", ADRENO, "-o", "new.cl")
        calls = [([length], [length], 1) for length in LENGTHS]
        calls += [([37, 0, 2, 70], [100, 5, 2, 70], causal) for causal in (0, 1)]
        for rows, keys, causal in calls:
            with self.subTest((rows, keys, causal)):
                self.assert_gives_attention("new.cl", self.arguments(path, rows, keys, causal=causal))

    def test_decoding_keeps_its_meaning(self):
        for target, keys in (ADRENO, [70, 0, 1]), (ADRENO, [0, 300]), (self.desktop(), [0, 1030]):
            for name, rotary_mode in ("decode.scheduled", 0), ("decode_window.split", 1):
                with self.subTest((name, target, keys)):
                    path = FOLDER / f"{name}.tir"
                    self.assert_same_meaning(
                        path, self.arguments(path, [1] * len(keys), keys, rotary_mode=rotary_mode), target
                    )

    def test_prefill_keeps_its_meaning(self):
        """The window, and the sequence with more rows than keys, have rows that see no key."""
        for name, target, rotary_mode in (
            ("ragged.scheduled", self.desktop(), 0),
            ("paged_window.lowered", ADRENO, 1),
            ("paged_window.lowered", self.desktop(), 0),
        ):
            with self.subTest((name, target)):
                path = FOLDER / f"{name}.tir"
                call = self.arguments(path, [30, 0, 2, 25], [200, 3, 0, 4], rotary_mode=rotary_mode)
                self.assert_same_meaning(path, call, target)

    def test_tree_keeps_its_meaning(self):
        path = FOLDER / "tree.lowered.tir"
        self.assert_same_meaning(path, self.arguments(path, [35, 0, 5], [70, 3, 5]))

    def test_graph_shows_the_formula(self):
        text = self.call(FOLDER / "ragged.scheduled.tir", "--dump-ir=graph")
        self.assertIn("v[kv_indptr[sequence] + key, 0, column]", text)

    def test_tune_goes_on_from_its_records(self):
        """The function refuses a rotary mode, as tree attention does, so no trial may pass one."""
        path, strict = FOLDER / "decode.scheduled.tir", self.folder / "strict.tir"
        attributes = '    T.func_attr({"tirx.is_scheduled": True})\n'
        strict.write_text(path.read_text().replace(attributes, f'{attributes}    assert rotary_mode == 0, "no"\n'))
        flags = [*self.arguments(path, [1], [40]).flags(self.folder), "--records=r.jsonl", "--budget=100", "--json"]
        for trials in 1, 2:
            process = self.start("tune", strict, *flags, f"--trials={trials}", "-o", "tuned.cl")
            report = json.loads(process.communicate(timeout=200)[0])["functions"][0]
            self.assertEqual([report[key] for key in ("tried", "wrong", "failed", "raised")], [1, 0, 0, 1])
        self.assert_gives_attention("tuned.cl", self.arguments(path, [1], [17]))
