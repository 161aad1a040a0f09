"""`--target`: models of Adreno by name, and profiles that `devices` saved."""

import json

from harness import ROOT, Case

SHARED = """
@T.prim_func
def f(A: T.Buffer((6000,), "float32"), B: T.Buffer((64,), "float32")):
    i = T.launch_thread("threadIdx.x", 64)
    S = T.decl_buffer((6000,), "float32", scope="shared")
    for k in range(6000):
        if k % 64 == i:
            S[k] = A[k]
    B[i] = S[i * 93 + 7]
"""

ATOMIC = """
@T.prim_func
def f(A: T.Buffer((1,), "int64")):
    i = T.launch_thread("threadIdx.x", 8)
    T.evaluate(T.atomic_add(T.address_of(A[0]), T.int64(1)))
"""


class Targets(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "shared.tir").write_text(SHARED)
        (self.folder / "atomic.tir").write_text(ATOMIC)

    def save_profile(self, **changes):
        self.call("devices", "-o", "gpu.json")
        profile = json.loads((self.folder / "gpu.json").read_text())
        (self.folder / "gpu.json").write_text(json.dumps(profile | changes))
        return profile

    def test_a_model_has_its_own_limits(self):
        for name in ("adreno-640", "adreno-740", "adreno-830", "adreno-6xx"):
            self.call("shared.tir", "--target", name)
        self.assertIn("adreno-610 allows 16384", self.call("shared.tir", "--target=adreno-610", status=1))
        self.assertIn("adreno-740, ", self.call("shared.tir", "--target=adreno-74", status=2))

    def test_a_tuned_version_past_the_limits_gives_way_to_the_plain_compile(self):
        # The recorded kernel needs 1024 bytes of local memory, and the function's own needs 256.
        stored = ROOT / "tests/ship/stored/1"
        words = stored / "matmul.tir", "--records", stored / "matmul.jsonl", "--target=gpu.json"
        self.save_profile(local_memory_bytes=1024)
        self.assertIn("column_group", self.call(*words))
        self.save_profile(local_memory_bytes=512)
        output = self.call(*words)
        self.assertIn("its tuned version does not fit: kernel `matmul_kernel` needs 1024 bytes", output)
        self.assertIn("A_shared[64]", output)

    def test_a_profile_gives_its_devices_limits(self):
        self.save_profile(name="ARM Platform: Mali-G78", local_memory_bytes=8192)
        self.assertIn("Mali-G78 allows 8192", self.call("shared.tir", "--target=gpu.json", status=1))
        self.assertIn("allows 8192", self.call("run", "shared.tir", "--target=gpu.json", status=1))
        self.assertIn("would overwrite", self.call("atomic.tir", "--target=gpu.json", "-o", "gpu.json", status=2))

    def test_a_device_limits_a_target_too(self):
        largest = self.save_profile(local_memory_bytes=1 << 30)["local_memory_bytes"]
        (self.folder / "huge.tir").write_text(SHARED.replace("6000", str(largest)))
        self.call("huge.tir", "--target=gpu.json")
        self.assertIn("within the limits of", self.call("run", "huge.tir", "--target=gpu.json", status=1))

    def test_a_bad_profile_says_where(self):
        for changes, message in [
            ({"max_image": [1, 2]}, "`max_image` must have three numbers"),
            ({"max_group_size": 0}, "`max_group_size` must not be 0"),
            ({"local_memory_bytes": -1}, "must not be negative"),
            ({"format": 2}, "has format 2"),
        ]:
            self.save_profile(**changes)
            self.assertIn(message, self.call("shared.tir", "--target=gpu.json", status=1))

    def test_atomics_of_64_bits_need_the_extensions(self):
        self.assertRegex(self.call("atomic.tir", status=1), "atomic.tir:5:.* 64-bit atomic, which adreno-7xx")
        self.save_profile(extensions="cl_khr_int64_base_atomics cl_khr_int64_extended_atomics")
        self.assertIn("atom_add", self.call("atomic.tir", "--target=gpu.json"))
