"""The cache of binaries, and precompiled programs."""

from harness import SAXPY, Case


class Cache(Case):
    def test_a_second_run_compiles_nothing(self):
        self.assertIn(": compiled", self.check_saxpy("-v"))
        self.assertIn(": loaded from a binary", self.check_saxpy("-v"))
        self.assertIn(": compiled", self.check_saxpy("-v", "--build-options=-w"))

    def test_eight_runs_at_once_and_a_truncated_entry_do_no_harm(self):
        for index, process in enumerate([self.start_saxpy(out=f"{index}.npy") for index in range(8)]):
            self.finish(process)
            self.assert_saxpy_result(f"{index}.npy")
        (entry,) = (self.folder / "cache").iterdir()
        entry.write_bytes(entry.read_bytes()[:1000])
        self.assertIn(": compiled", self.check_saxpy("-v"))
        self.assertIn(": loaded from a binary", self.check_saxpy("-v"))

    def test_precompiled_programs_replace_the_compiler(self):
        self.env["TIR2CL_CACHE_MB"] = "0"
        self.call("precompile", SAXPY, "-o", "saxpy.bin")
        self.assertIn(": loaded from a binary", self.check_saxpy("-v", "--precompiled=saxpy.bin"))
        self.assertFalse((self.folder / "cache").exists())
        (self.folder / "cut.bin").write_bytes((self.folder / "saxpy.bin").read_bytes()[:-1])
        self.assertIn("is damaged", self.finish(self.start_saxpy("--precompiled=cut.bin"), 1))

    def test_a_binary_of_another_source_or_other_options_is_not_used(self):
        self.env["TIR2CL_CACHE_MB"] = "0"
        (self.folder / "other.cl").write_text(SAXPY.read_text().replace("a * ", "100 * a * "))
        (self.folder / "other.plan.json").write_text(SAXPY.with_suffix(".plan.json").read_text())
        self.assertNotEqual((self.folder / "other.cl").read_text(), SAXPY.read_text())
        for words in (["other.cl"], [SAXPY, "--build-options=-w"]):
            self.call("precompile", *words, "-o", "stale.bin")
            self.assertIn("has no binary of this source", self.check_saxpy("--precompiled=stale.bin"))
