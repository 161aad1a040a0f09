"""The installed library, used by a project outside this one."""

import re
import sys

import numpy as np

from harness import ROOT, SAXPY, TIR2CL, Case


class Install(Case):
    def test_the_example_builds_against_the_installed_runtime(self):
        build = TIR2CL.parents[1]
        # A library that was built with sanitizers links only into a program that has them.
        settings = re.findall(r"^CMAKE_CXX_(?:FLAGS|COMPILER):.*", (build / "CMakeCache.txt").read_text(), re.MULTILINE)
        self.call("--install", build, "--prefix=prefix", "--component=library", program="cmake")
        settings.append(f"CMAKE_PREFIX_PATH={self.folder}/prefix")
        self.call("-GNinja", "-S", ROOT / "samples/embed", "-B", "app", *(f"-D{s}" for s in settings), program="cmake")
        self.call("--build", "app", program="cmake")
        self.assertEqual(self.call(SAXPY, program="app/embed"), "host arrays: 20 40 60\nown cl_mem: 22 44 66\n")

        self.call(ROOT / "samples/model/residual.tir", "-o", "residual.cl")
        self.call(ROOT / "samples/model/make_inputs.py", program=sys.executable)
        self.call("run", "residual.cl", "--weights=residual.npz", "--in=image=image.npy", "--out=output=scores.npy")
        label = np.load(self.folder / "scores.npy").argmax()
        self.assertEqual(
            self.call("residual.cl", "residual.npz", "image.npy", program="app/classify"), f"class {label}\n"
        )
