"""What a person wrote survives every command, and kernels never run by the plan of another compilation."""

import json
import re
import signal

import numpy as np

from harness import Case
from test_outputs import TIR, WRITERS

# Kills the process when it has renamed $RENAMES files.
KILLER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
int rename(const char* from, const char* to) {
  static int count;
  if (count++ == atoi(getenv("RENAMES"))) raise(SIGKILL);
  return ((int (*)(const char*, const char*))dlsym(RTLD_NEXT, "rename"))(from, to);
}
"""


class Edits(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "f.tir").write_text(TIR)
        (self.folder / "g.tir").write_text(TIR.replace("(1)", "(2)"))
        np.save(self.folder / "a.npy", np.zeros(8, np.float32))
        self.call("f.tir", "-o", "k.cl")

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        self.assertIn(old, text)
        (self.folder / name).write_text(text.replace(old, new))
        return (self.folder / name).read_text()

    def copies(self):
        return sorted(path.name for path in self.folder.glob("*~"))

    def assert_adds(self, number, kernels="k.cl"):
        self.call("run", kernels, "--in=A=a.npy", "--out=B=b.npy")
        np.testing.assert_array_equal(np.load(self.folder / "b.npy"), np.full(8, number))

    def test_every_command_keeps_a_persons_file_and_replaces_its_own_in_silence(self):
        (self.folder / "records").write_text("\n")
        for index, command in enumerate([*WRITERS, "devices --output="]):
            with self.subTest(command):
                name = f"{index}.x"
                words = re.sub(r"--(remote|expect|kernels)=\S+", "", command + name).split()
                (self.folder / name).write_text("mine")
                self.assertIn(f"kept as `{name}.~1~`", self.call(*words))
                self.assertEqual((self.folder / f"{name}.~1~").read_text(), "mine")
                copies = self.copies()
                self.edit("f.tir", "A[i] +", "A[i] + A[i] +")
                self.assertNotIn("kept", self.call(*words))
                self.assertEqual(self.copies(), copies)

    def test_an_edit_to_any_one_file_keeps_the_whole_set(self):
        names = ["k.cl", "k.plan.json", "k.tvm_meta.json"]
        for number, name in enumerate(names, 1):
            self.edit(name, "f_kernel", "g_kernel")
            before = [(self.folder / each).read_text() for each in names]
            self.assertIn(f"`{name}` was edited", self.call("f.tir", "-o", "k.cl"))
            self.assertEqual([(self.folder / f"{each}.~{number}~").read_text() for each in names], before)

    def test_a_header_beside_the_output_is_kept_with_its_permissions(self):
        (self.folder / "app.h").write_text("mine")
        (self.folder / "app.h").chmod(0o600)
        self.call("host", "f.tir", "-o", "app.c")
        self.assertEqual(self.copies(), ["app.h.~1~"])
        self.assertEqual((self.folder / "app.h.~1~").stat().st_mode & 0o777, 0o600)

    def test_a_file_behind_a_link_is_kept(self):
        (self.folder / "link").symlink_to("g.tir")
        before = (self.folder / "g.tir").read_text()
        self.call("fmt", "f.tir", "-o", "link")
        self.assertEqual((self.folder / "g.tir.~1~").read_text(), before)

    def test_edited_kernels_and_an_edited_plan_run(self):
        self.edit("k.cl", "1.0f", "5.0f")
        self.edit("k.plan.json", '"line": 4', '"line": 5')
        self.assert_adds(5)

    def test_standard_output_is_the_file(self):
        self.assertEqual(self.call("f.tir"), (self.folder / "k.cl").read_text())

    def test_kernels_refuse_the_plan_of_another_compilation(self):
        (self.folder / "k.cl").write_text(self.call("g.tir"))
        commands = ["run k.cl", "bench k.cl", "host k.cl -o h.c", "precompile k.cl -o k.bin", "diff f.tir k.cl"]
        for command in [*commands, "check f.tir --kernels=k.cl"]:
            self.assertIn("come from different compilations", self.call(*command.split(), status=1))

    def test_kernels_of_unknown_origin_need_a_plan_without_an_id(self):
        kernels = self.folder / "k.cl"
        kernels.write_text(re.sub("// tir2cl:.*", "", kernels.read_text()))
        self.assertIn("the kernels name no plan", self.call("run", "k.cl", status=1))
        self.edit("k.plan.json", '"id"', '"was"')
        self.assert_adds(1)

    def test_only_kernels_that_keep_launches_take_a_plan_without_an_id(self):
        plan = json.loads((self.folder / "k.plan.json").read_text())
        del plan["id"]
        (self.folder / "k.plan.json").write_text(json.dumps(plan))
        self.assertIn("has no `id`", self.call("run", "k.cl", status=1))
        (self.folder / "k.cl").write_text(self.call("f.tir", "--keep-launches"))
        self.assert_adds(1)

    def test_a_kill_between_renames_leaves_no_old_file_beside_a_new_one(self):
        (self.folder / "killer.c").write_text(KILLER)
        self.call("-shared", "-fPIC", "killer.c", "-o", "killer.so", program="cc")
        plain = self.env
        preload = {"LD_PRELOAD": str(self.folder / "killer.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        for command, names in [("compile", ["k.cl", "k.plan.json", "k.tvm_meta.json"]), ("host", ["h.c", "h.h"])]:
            for renames in range(len(names)):
                self.env = plain
                self.call(command, "f.tir", "-o", names[0])
                inodes = {name: (self.folder / name).stat().st_ino for name in names}
                self.env = {**plain, **preload, "RENAMES": str(renames)}
                self.call(command, "g.tir", "-o", names[0], status=-signal.SIGKILL)
                left = [path for name in names if (path := self.folder / name).exists()]
                self.assertEqual({path.stat().st_ino == inodes[path.name] for path in left}, {renames == 0})
