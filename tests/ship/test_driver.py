"""The runtime, the generated C and the tuner, on drivers that behave unlike those of our test devices."""

from harness import SAXPY, Case, dump_of


class OddDriver(Case):
    def call_generated_c(self, status=0):
        self.call("host", SAXPY, "-o", "host.c", "--main")
        self.call("host.c", "-o", "host", self.folder / "odd.so", "-lOpenCL", program="cc")
        (self.folder / "raw").write_bytes(bytes(4))
        return self.call("2", "raw", "raw", "1", program="./host", status=status)

    def test_an_aborted_kernel_gives_no_result(self):
        self.use_driver("ABORTS_KERNELS")
        self.assertIn("kernel `saxpy_kernel` was aborted with CL_OUT_OF_RESOURCES", self.finish(self.start_saxpy(), 3))
        self.assertIn("a kernel failed for saxpy", self.call_generated_c(status=3))

    def test_a_missing_binary_costs_the_cache_and_is_not_shipped(self):
        self.use_driver("GIVES_NO_BINARY")
        self.check_saxpy()
        self.assertIn("gives no binary", self.call("precompile", SAXPY, "-o", "saxpy.bin", status=3))

    def test_the_tuner_rejects_the_candidates_that_the_driver_miscompiles(self):
        self.use_driver("MISCOMPILES_NEW_SUMS")
        (self.folder / "f.tir").write_text(dump_of(1))
        self.call("check", "f.tir", "-O3", status=1)
        report = self.call("tune", "f.tir", "--trials=2", "--budget=100", "-o", "tuned.cl", "--json")
        self.assertRegex(report, r'"wrong": ?[1-9]')
        self.call("check", "f.tir", "--kernels=tuned.cl")

    def test_an_old_device_does_not_hide_the_others(self):
        self.use_driver("HAS_AN_OLD_GPU")
        self.check_saxpy()
        self.call_generated_c()

    def test_an_adreno_is_named_by_its_model(self):
        self.use_driver("IS_AN_ADRENO")
        self.env["XDG_CACHE_HOME"] = str(self.folder / "640")
        self.assertIn("QUALCOMM Adreno(TM) 640\n", self.call("devices", "--device=640"))
