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
        self.assertIn("ends too soon", self.finish(self.start_saxpy("--precompiled=cut.bin"), 1))
