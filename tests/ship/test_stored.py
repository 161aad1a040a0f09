"""What users stored still opens. The files in stored/ never change; a new format adds a folder."""

import shutil

import numpy as np

from harness import ROOT, Case


class Format1(Case):
    """Release 0.1.0 wrote these files, except for records.jsonl, which it only read. tests/python opens the dump."""

    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/ship/stored/1", self.folder, dirs_exist_ok=True)

    def assert_doubles_the_sum_of_rows(self, *words):
        x = np.arange(48, dtype=np.float32).reshape(3, 16)
        np.save(self.folder / "x.npy", x)
        self.call("run", *words, "--in=x=x.npy", "--out=Y=y.npy")
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), 2 * x.sum(axis=0))

    def test_a_plan_runs(self):
        self.assert_doubles_the_sum_of_rows("kernels.cl")

    def test_a_record_is_found_by_its_key(self):
        # The key is a hash of the printer's text, so a change to the printer needs a migration.
        self.call("function.tir", "--records=records.jsonl", "-o", "tuned.cl")
        self.assertIn("image2d_t recorded", (self.folder / "tuned.cl").read_text())
        self.assert_doubles_the_sum_of_rows("tuned.cl")

    def test_a_record_of_scheduled_tensor_ir_is_found_by_its_formula(self):
        # Scheduled TensorIR now prints differently, so the record's key matches nothing.
        self.call("matmul.tir", "--records=matmul.jsonl", "-o", "tuned.cl")
        self.assertIn("column_group", (self.folder / "tuned.cl").read_text())
        a, b = (np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32) for shape in [(32, 48), (48, 16)])
        np.savez(self.folder / "given.npz", A=a, B=b)
        self.call("run", "tuned.cl", "--weights=given.npz", "--out=C=c.npy")
        np.testing.assert_array_equal(np.load(self.folder / "c.npy"), a @ b)

    def test_a_precompiled_program_runs(self):
        self.use_driver("HAS_PORTABLE_BINARIES")
        # Only the binaries can give the right result now.
        kernels = self.folder / "kernels.cl"
        kernels.write_text(kernels.read_text().replace("{\n", "{\n  return;\n"))
        self.assert_doubles_the_sum_of_rows("kernels.cl", "--precompiled=kernels.bin")


class Format2(Case):
    def test_a_plan_with_a_set_up_runs(self):
        shutil.copytree(ROOT / "tests/ship/stored/2", self.folder, dirs_exist_ok=True)
        x, w = np.arange(8, dtype=np.float32).reshape(2, 4), np.arange(16, dtype=np.float32).reshape(4, 4)
        np.savez(self.folder / "given.npz", x=x, w=w)
        self.call("run", "model.cl", "--weights=given.npz", "--out=output=y.npy")
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), x @ w.T @ w.T @ w.T)
