"""The commands of docs/mlc.md and the code of docs/tutorial.md, on small models with seeded weights."""

import importlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

tvm = pytest.importorskip("tvm", reason="TVM is not installed")
ROOT = Path(__file__).parents[2]
TUNED = "rms_norm1"
# What keeps the slow commands short.
SHORTER = {"check": "--function tir_attention_merge_state", "bench": f"--function {TUNED} --time 0 --warmup 0"}
SHORTER["tune"] = f"--function {TUNED} --trials 2"


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_guide_for_mlc_llm_gives_numpys_tokens(tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    variables = {"$BUILD": "samples/llm/build.py tiny -o model.so", "$MODEL": "tiny", "$PHONE": ""}
    programs = {"python": [sys.executable, "-B"], "tir2cl": [os.environ["TIR2CL"]]}
    outputs = {}
    for line in "".join(blocks_of("mlc.md", "sh")).splitlines():
        program, *words = shlex.split(re.sub(r"\$\w+", lambda name: variables[name[0]], line))
        command = [*programs[program], *words, *SHORTER.get(words[0], "").split()]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        outputs[words[2] if words[0] == "-m" else words[0]] = result.stdout + result.stderr

    for build in "optimize", "override":
        assert "replaced from unscheduled TIR" in outputs[build]
        assert "could not be replaced" not in outputs[build]
        assert "`rms_norm` is compiled plainly" in outputs[build]
        assert f"`{TUNED}` is compiled plainly" not in outputs[build]
    assert float(re.search(r"by at most (.*)", outputs["samples/llm/generate.py"])[1]) < 0.05
    attention = json.loads((tmp_path / "kernels/batch_decode_paged_kv.args.json").read_text())
    inputs = {"9": 0, "10": 1, "11": 10000, "12": 0.125}
    assert attention["functions"] == {"batch_decode_paged_kv": {"calls": {"decode": 2}, "inputs": inputs}}


def seeded_resnet():
    """The weights of a stem and of one block that halves the image."""
    random = np.random.default_rng(0)
    weights = {"fc.weight": random.uniform(-1, 1, (10, 8)), "fc.bias": random.uniform(-1, 1, 10)}
    for conv, norm, shape in [
        ("conv1", "bn1", (8, 3, 7, 7)),
        ("layer1.0.conv1", "layer1.0.bn1", (8, 8, 3, 3)),
        ("layer1.0.conv2", "layer1.0.bn2", (8, 8, 3, 3)),
        ("layer1.0.downsample.0", "layer1.0.downsample.1", (8, 8, 1, 1)),
    ]:
        weights[f"{conv}.weight"] = random.uniform(-0.2, 0.2, shape)
        for name in "weight", "bias", "running_mean", "running_var":
            weights[f"{norm}.{name}"] = random.uniform(0.5, 1, 8)
    return {name: array.astype(np.float32) for name, array in weights.items()}


def test_the_tutorial_gives_the_scores_of_tvms_build_for_a_cpu(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "samples/resnet")
    resnet, image = importlib.import_module("resnet"), np.random.default_rng(1).random((1, 3, 32, 32), np.float32)
    monkeypatch.setattr(resnet, "trained_weights", seeded_resnet)
    monkeypatch.setattr(resnet, "photograph", lambda: image)
    monkeypatch.setattr(resnet, "labels", lambda: "0123456789")
    names = {}
    for block in blocks_of("tutorial.md", "python"):
        exec(block.replace("budget=60", "trials=1"), names)  # noqa: S102 - our own page

    machine = tvm.relax.VirtualMachine(tvm.compile(names["mod"], "llvm"), tvm.cpu())
    expected = machine["main"](*map(tvm.runtime.tensor, (image, *names["weights"].values()))).numpy()
    for scores, tolerance in ("scores", 1e-4), ("half_scores", 0.05), ("tuned_scores", 1e-4), ("library_scores", 1e-4):
        assert_allclose(names[scores], expected, atol=tolerance)
