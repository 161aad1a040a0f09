"""The commands of docs/mlc.md, on the tiny model of samples/llm."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("tvm", reason="TVM is not installed")
ROOT = Path(__file__).parents[2]
PRODUCT = "dequantize_matmul"
# What keeps the slow commands short.
SHORTER = {"check": "--function tir_attention_merge_state", "bench": f"--function {PRODUCT} --time 0 --warmup 0"}
SHORTER["tune"] = f"--function {PRODUCT} --trials 2"


def test_the_guide_for_mlc_llm_gives_numpys_tokens(tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    variables = {"$BUILD": "samples/llm/build.py tiny -o model.so", "$MODEL": "tiny", "$PHONE": ""}
    programs = {"python": [sys.executable, "-B"], "tir2cl": [os.environ["TIR2CL"]]}
    outputs = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/mlc.md").read_text(), re.DOTALL)).splitlines():
        program, *words = shlex.split(re.sub(r"\$\w+", lambda name: variables[name[0]], line))
        command = [*programs[program], *words, *SHORTER.get(words[0], "").split()]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        outputs[words[2] if words[0] == "-m" else words[0]] = result.stdout + result.stderr

    for build in "optimize", "override":
        assert "replaced from unscheduled TIR" in outputs[build]
        assert "could not be replaced" not in outputs[build]
        assert "`rms_norm` is compiled plainly" in outputs[build]
        assert f"`{PRODUCT}` is compiled plainly" not in outputs[build]
    assert float(re.search(r"by at most (.*)", outputs["samples/llm/generate.py"])[1]) < 0.05
    attention = json.loads((tmp_path / "kernels/batch_decode_paged_kv.args.json").read_text())
    inputs = {"9": 0, "10": 1, "11": 10000, "12": 0.125}
    assert attention["functions"] == {"batch_decode_paged_kv": {"calls": {"decode": 2}, "inputs": inputs}}
