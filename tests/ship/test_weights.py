"""Files of weights, good and bad."""

import io
import json
import struct
import zipfile

import numpy as np

from harness import Case

COPY = """
@T.prim_func
def copy(p_fc_weight: T.Buffer((2, 3), "float32"), B: T.Buffer((2, 3), "float32")):
    i = T.launch_thread("threadIdx.x", 6)
    B[i // 3, i % 3] = p_fc_weight[i // 3, i % 3]
"""
VALUES = np.float32([[1, -2, 0.5], [0, 96, -0.125]])


def safetensors(data=b"", name="fc.weight", **changes):
    entry = {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, len(data)], **changes}
    unused = {"dtype": "F8_E4M3", "shape": [0], "data_offsets": [0, 0]}
    header = json.dumps({"__metadata__": {"format": "pt"}, name: entry, "unused": unused}).encode()
    return struct.pack("<Q", len(header)) + header + data


def npz(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


def deflated(member):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("fc_weight.npy", member)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def metadata(document):
    return b'metadata = tvm.ir.load_json("""' + document.encode() + b'""")'


class Weights(Case):
    def load(self, contents, status=0):
        (self.folder / "copy.tir").write_text(COPY)
        (self.folder / "weights").write_bytes(contents)
        words = "--constant=0", "--weights=weights", "--out=B=B.npy", "--device=reference"
        return self.call("run", "copy.tir", *words, status=status)

    def test_each_format_gives_the_values(self):
        for contents in [
            safetensors(VALUES.tobytes()),
            safetensors(VALUES.astype(np.float16).tobytes(), dtype="F16", name="p_fc_weight"),
            safetensors(VALUES.view(np.uint16)[:, 1::2].tobytes(), dtype="BF16"),
            npz(fc_weight=VALUES, unused=np.array([{}])),
            npz(np.savez_compressed, **{"FC.weight": np.asfortranarray(VALUES)}),
        ]:
            self.assertEqual(self.load(contents), "")
            np.testing.assert_array_equal(np.load(self.folder / "B.npy"), VALUES)

    def test_a_bad_file_gets_a_clear_error(self):
        good, archive = VALUES.tobytes(), npz(fc_weight=VALUES)
        checkpoint = io.BytesIO()
        with zipfile.ZipFile(checkpoint, "w") as file:
            file.writestr("model/data.pkl", "")
        for contents, message in [
            (b"", "neither safetensors"),
            (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
            (checkpoint.getvalue(), "checkpoint of PyTorch"),
            (safetensors(good)[:-1], "the file has only 23"),
            (safetensors(good)[:20], "ends inside its header"),
            (struct.pack("<Q", 1 << 40) + b"{}", "larger than the limit of 16 MiB"),
            (safetensors(good, shape=[2, -3]), "needs a `dtype`, a `shape`"),
            (safetensors(good, shape=[2, 4]), "has 24 bytes, but its type and shape need 32"),
            (safetensors(good, shape=[1 << 40, 1 << 40]), "limit"),
            (safetensors(good, shape=[3, 2]), "must be float32[2, 3], but is given float32[3, 2]"),
            (safetensors(good, dtype="F8_E5M2"), "which no kernel takes"),
            (safetensors(good, name="other"), "no tensor of `weights` is named for a parameter"),
            (npz(fc_weight=VALUES.astype(np.float64)), "is given float64"),
            (npz(**{"fc.weight": VALUES, "fc/weight": VALUES}), "could be the parameter"),
            (archive[:-30], "cut short"),
            (archive.replace(good, bytes(24)), "checksum"),
        ]:
            self.assertIn(message, self.load(contents, status=1))

    def test_a_small_file_cannot_ask_for_much_memory(self):
        # The end of this stream is damaged, which only a reader that inflates all of it would see.
        large = bytearray(deflated(npy(np.arange(100_000, dtype=np.float32))))
        large[-2000:-1000] = bytes(1000)
        huge = bytearray(deflated(npy(VALUES)))
        struct.pack_into("<I", huge, huge.index(b"PK\1\2") + 24, 0xFFFFFFFE)
        entry = huge[huge.index(b"PK\1\2") : -22]
        huge[-22:-22] = entry.replace(b"fc_weight", b"fc_others")
        struct.pack_into("<H", huge, len(huge) - 12, 2)
        nodes = [[1, 2], "relax.expr.Constant", [3] * 60_000, {"data": 4}, "A" * 100_000]
        repeats = json.dumps({"root_index": 0, "nodes": [{"data": each} for each in nodes]})
        for contents, message in [
            (large, "must be float32[2, 3], but is given float32[100000]"),
            (deflated(npy(VALUES) + bytes(1 << 20)), "but its header, type and shape need 152"),
            (huge, "larger than the limit of 4 GiB"),
            (metadata(repeats), "larger than the limit of 4 GiB"),
            (metadata("[" * 1000), "nests deeper"),
            (metadata("""{"root_index": 1e80, "nodes": []}"""), "other than its position"),
            (safetensors(shape=json.loads("[" * 300 + "]" * 300)), "nests deeper"),
            (safetensors(shape=[0] * 3_000_001), "limit of 3000000 values"),
            (safetensors(shape=[0] * 65), "limit of 64 axes"),
        ]:
            self.assertIn(message, self.load(contents, status=1))

    def test_the_limit_on_tensors_does_not_count_the_metadata(self):
        entry = {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}
        for count, message in (100_000, "no tensor of `weights` is named"), (100_001, "limit of 100000 tensors"):
            header = json.dumps({"__metadata__": {}} | dict.fromkeys(map(str, range(count)), entry)).encode()
            self.assertIn(message, self.load(struct.pack("<Q", len(header)) + header, status=1))

    def test_any_byte_but_zero_is_true(self):
        (self.folder / "copy.tir").write_text(COPY.replace("float32", "bool"))
        (self.folder / "weights").write_bytes(safetensors(bytes([0, 1, 2, 255, 0, 128]), dtype="BOOL"))
        self.call("run", "copy.tir", "--weights=weights", "--out=p_fc_weight=A.npy", "--device=reference")
        self.assertEqual(list(np.load(self.folder / "A.npy").tobytes()), [0, 1, 1, 1, 0, 1])

    def test_the_weights_are_never_overwritten(self):
        self.load(npz(fc_weight=VALUES))
        self.call("run", "copy.tir", "--weights=weights", "--out=B=weights", "--device=reference", status=2)
        np.testing.assert_array_equal(np.load(self.folder / "weights")["fc_weight"], VALUES)
