"""Each dump that make_dumps.py printed gives NumPy's result, on the device and in the interpreter."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from harness import Case

FOLDER = Path(__file__).parent
WAYS = "-O0", "-O1", "-O2", "--device=reference"


class Dumps(Case):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(0)

    def uniform(self, *shape, dtype=np.float32):
        return self.random.uniform(-2, 2, shape).astype(dtype)

    def result_of(self, path, inputs, *flags):
        """The parameter that follows the inputs."""
        for position, values in enumerate(inputs):
            np.save(self.folder / f"{position}.npy", values)
        given = [f"--in={position}={position}.npy" for position in range(len(inputs))]
        self.call("run", path, *given, f"--out={len(inputs)}=result.npy", *flags)
        return np.load(self.folder / "result.npy")

    def assert_gives(self, operator, inputs, expected, tolerance=1e-5):
        paths = list(FOLDER.glob(f"{operator}.*.tir"))
        self.assertTrue(paths)
        for path in paths:
            for way in WAYS:
                with self.subTest(f"{path.name} {way}"):
                    np.testing.assert_allclose(self.result_of(path, inputs, way), expected, tolerance, tolerance)

    def test_softmax(self):
        scores = 50 * self.uniform(5, 70)
        weights = np.exp(scores.astype(np.float64))
        self.assert_gives("softmax", [scores], weights / weights.sum(1, keepdims=True))

    def test_dense_relu(self):
        rows, weights = self.uniform(24, 40), self.uniform(36, 40)
        self.assert_gives("dense_relu", [rows, weights], np.maximum(rows @ weights.T, 0))

    def test_rms_norm(self):
        for tokens in 1, 19:
            rows, gain = self.uniform(tokens, 48, dtype=np.float16), self.uniform(48, dtype=np.float16)
            wide = rows.astype(np.float64)
            expected = wide / np.sqrt((wide**2).mean(1, keepdims=True) + 1e-3) * gain
            self.assert_gives("rms_norm", [rows, gain], expected, 3e-3)

    def test_four_bit_product(self):
        packed = self.random.integers(0, 2**32, (24, 8), np.uint32)
        scales, vector = self.uniform(24, 2), self.uniform(1, 64)
        nibbles = (packed[:, :, None] >> np.arange(0, 32, 4) & 15).reshape(24, 64)
        weights = (nibbles - 7.0) * scales.repeat(32, axis=1)
        self.assert_gives("four_bit_product", [packed, scales, vector], vector @ weights.T, 1e-4)

    def test_transpose(self):
        matrix = self.random.integers(-(2**15), 2**15, (21, 11), np.int16)
        self.assert_gives("transpose", [matrix], matrix.T, 0)

    def test_argmax(self):
        # Rounding makes ties, of which the first counts.
        values = self.uniform(6, 50).round()
        self.assert_gives("argmax", [values], values.argmax(1), 0)

    def test_running_total(self):
        counts = self.random.integers(-1000, 1000, (3, 37), np.int32)
        self.assert_gives("running_total", [counts], counts.cumsum(1), 0)

    def test_texture_layers(self):
        image, filters = self.uniform(1, 8, 9, 9), self.uniform(12, 8, 3, 3)
        windows = sliding_window_view(np.pad(image, ((0, 0), (0, 0), (1, 1), (1, 1))), (3, 3), (2, 3))
        features = np.einsum("nchwij,ocij->nohw", windows[:, :, ::2, ::2], filters)
        expected = np.maximum(features, 0)
        for way in WAYS:

            def layer(name, *inputs, way=way):
                return self.result_of(FOLDER / "texture_layers.lowered.tir", inputs, f"--function={name}", way)

            with self.subTest(way):
                packed = layer("te_layout_transform", image), layer("te_layout_transform1", filters)
                blocked = layer("fused_conv2d_NCHWc_OIHWo_opencl_relu", *packed)
                np.testing.assert_allclose(layer("te_layout_transform2", blocked), expected, 1e-5, 1e-5)
