"""`tir2cl check`, and `run --device reference`."""

import shutil
from xml.etree import ElementTree

import numpy as np

from harness import ROOT
from programs import DENSE, ENDLESS, RACE, ProgramCase


class Check(ProgramCase):
    def save_inputs(self):
        """Gives the right output for them."""
        rng = np.random.default_rng(0)
        x, w = (rng.integers(-1, 2, size).astype(np.float16) for size in (1024, 32768))
        np.save(self.folder / "x.npy", x)
        np.save(self.folder / "w.npy", w)
        return w.reshape(32, 1024) @ (3 * x)

    def test_the_interpreter_is_a_device_for_run(self):
        expected = self.save_inputs()
        self.call("run", "dense.tir", "--device=reference", "--in=X=x.npy", "--in=W=w.npy", "--out=Y=y.npy")
        np.testing.assert_array_equal(np.load(self.folder / "y.npy"), expected)
        self.call("run", self.write("race.tir", RACE), "--device=reference", "--out=Y=none.npy", status=1)
        self.assertFalse((self.folder / "none.npy").exists())

    def test_a_pass_says_what_it_does_not_show(self):
        output = self.call("check", "dense.tir")
        self.assertIn("dense: passed", output)
        self.assertRegex(output, "not an edit.*`tir2cl diff")
        self.assertNotIn("\x1b", output)

    def test_a_mismatch_names_the_first_wrong_kernel(self):
        for old, new, line, name in [("X[i]", "X[T.max(i, 1)]", 4, "scaled"), ("range(1024)", "range(1020)", 6, "Y")]:
            kernels = self.miscompile(DENSE, old, new)
            (result,) = self.results("check", "dense.tir", "--kernels", kernels, "--seed=1", status=1)
            culprit = result["first_wrong_kernel"]
            self.assertEqual((result["status"], culprit["line"], culprit["output"]["name"]), ("mismatch", line, name))
        output = self.call("check", "dense.tir", "--kernels=bad.cl", status=1)
        self.assertRegex(output, r"\d+ of 32 elements differ.*\n +the worst is Y\[\d+\]: reference \S+, device \S+")
        self.assertIn(f"on {result['device']['name']}, driver {result['device']['driver']}", output)
        self.call("check", "dense.tir", "--kernels=bad.cl", "--atol=100")

    def test_only_a_native_function_may_be_as_coarse_as_a_half(self):
        for name, status in [("native_exp", 0), ("exp", 1)]:
            tir = f"""@T.prim_func
def f(X: T.Buffer((64,)), Y: T.Buffer((64,))):
    i = T.launch_thread("threadIdx.x", 64)
    Y[i] = T.call_extern("float32", "{name}", X[i])
"""
            kernels = self.miscompile(tir, "X[i])", "X[i]) * 1.0005")
            self.call("check", self.write("f.tir", tir), "--kernels", kernels, status=status)

    def test_expected_outputs(self):
        expected = self.save_inputs()
        words = ["check", "dense.tir", "--in=X=x.npy", "--in=W=w.npy", "--expect=Y=y.npy"]
        np.save(self.folder / "y.npy", expected)
        self.call(*words)
        expected[5] += 100
        np.save(self.folder / "y.npy", expected)
        (comparison,) = self.results(*words, status=1)[0]["expectations"]
        self.assertEqual((comparison["wrong"], comparison["worst"]["index"]), (1, [5]))
        np.save(self.folder / "y.npy", expected[:9])
        self.assertIn("float16[32]", self.call(*words, status=1))

    def test_a_dump_is_checked_function_by_function(self):
        name = self.write('a<&"\x01.tir', DENSE + RACE.replace("dense", "racing") + ENDLESS)
        results = self.results("check", name, "--junit=out.xml", "--while-limit=0.1", status=1)
        self.assertEqual([result["status"] for result in results], ["passed", "faulty", "faulty"])
        suite = ElementTree.parse(self.folder / "out.xml").find("testsuite")
        self.assertEqual((suite.get("name"), suite.get("tests"), suite.get("failures")), ('a<&"\ufffd.tir', "3", "2"))
        self.assertRegex(suite.findtext("testcase[@name='racing']/failure"), r":16:\d+: error: race")
        self.assertIn("has not ended", suite.findtext("testcase[@name='endless']/failure"))
        self.call("check", name, "--junit", name, status=2)

    def test_remotes_share_a_dump(self):
        (self.folder / "bin").mkdir()
        shutil.copyfile(ROOT / "tests/ship/fake_adb.py", self.folder / "bin/adb")
        (self.folder / "bin/adb").chmod(0o755)
        phones = [self.folder / "phones" / serial for serial in "ab"]
        for phone in phones:
            phone.mkdir(parents=True)
        self.env |= {"PATH": f"{self.folder}/bin:{self.env['PATH']}", "FAKE_ADB": str(self.folder / "phones")}
        self.write("two.tir", DENSE + DENSE.replace("dense", "other"))
        self.assertIn("2 of 2 functions passed", self.call("check", "two.tir", "--remote=adb:a", "--remote=adb:b"))
        self.assertTrue(all((phone / "connections").exists() for phone in phones))
