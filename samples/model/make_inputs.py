#!/usr/bin/env python3
"""Writes seeded weights for residual.tir to residual.npz, under the names that PyTorch would use, and image.npy."""

from typing import Any

import numpy as np

random = np.random.default_rng(0)
shapes: dict[str, tuple[int, ...]] = {"head.weight": (5, 8)}
for layer, channels in ("stem", 4), ("block1", 8), ("block2", 8):
    shapes |= {f"{layer}.weight": (8, channels, 3, 3), f"{layer}.bias": (8,)}
weights: dict[str, Any] = {
    name: random.uniform(-0.25, 0.25, shape).astype(np.float32) for name, shape in shapes.items()
}
np.savez("residual.npz", **weights)
np.save("image.npy", random.uniform(-1, 1, (1, 4, 10, 10)).astype(np.float32))
