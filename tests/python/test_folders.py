"""Commands that are given a folder in place of a file."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import tir2cl

STORED = Path(__file__).parents[1] / "ship/stored/1/dump"
SCALE = """
@T.prim_func
def {name}(a: T.handle, b: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,))
    B = T.match_buffer(b, (n,))
    i = T.launch_thread("blockIdx.x", n)
    B[i] = A[i] * T.float32({factor})
"""


def command(*words, status=0):
    result = subprocess.run([os.environ["TIR2CL"], *map(str, words)], capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def write_arguments(path, name, sizes, **entry):
    path.write_text(json.dumps({"format": 1, "sizes": sizes, "functions": {name: entry}}))


@pytest.fixture
def plain(tmp_path):
    for name, factor in ("first", 2), ("second", 3):
        (tmp_path / f"{name}.tir").write_text(SCALE.format(name=name, factor=factor))
    return tmp_path


def test_each_function_has_its_own_arguments_lines_and_calls(plain):
    write_arguments(plain / "first.args.json", "first", {"n": 512, "other": 1}, calls={"main": 3})
    write_arguments(plain / "second.args.json", "second", {"n": 1024}, calls={"main": 4, "other": 1})
    timed = json.loads(command("bench", plain, "--time", 0, "--warmup", 0, "--json"))["functions"]
    launches = {each["function"]: (each["kernels"][0]["global"], each["kernels"][0]["line"]) for each in timed}
    assert launches == {"first": ([512], 7), "second": ([1024], 7)}
    assert "`main` makes 7 of these calls" in command("bench", plain, "--time", 0, "--warmup", 0)


def test_a_fault_is_shown_in_its_own_file(plain):
    (plain / "second.tir").write_text(SCALE.format(name="second", factor="nothing"))
    assert f"{plain}/second.tir:8:29: error" in (message := command(plain, status=1))
    assert "    8 |     B[i] = A[i]" in message


def test_a_race_is_found_and_waived_by_its_own_line(plain):
    (plain / "second.tir").write_text(SCALE.format(name="second", factor=3).replace("B[i] =", "B[i // 2 * 2] ="))
    _, second = tir2cl.check(plain, device="reference").functions
    assert [each.line for each in second.diagnostics if "race" in each.text and each.severity == "error"] == [8]
    write_arguments(plain / "second.args.json", "second", {}, waived_races=[8])
    _, second = tir2cl.check(plain, device="reference").functions
    assert [each.severity for each in second.diagnostics if "race" in each.text] == ["warning"]


def test_of_a_dump_an_edit_comes_first_and_then_the_earlier_form(tmp_path):
    def factor():
        return tir2cl.compile(tmp_path).function.run(np.ones(1, np.float32))[0][0]

    (tmp_path / "tir2cl.json").write_text("{}")
    for name, value in ("original/f.tir", 2), ("f.tir", 2), ("source/f.tir", 3):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(SCALE.format(name="f", factor=value))
    assert factor() == 3
    (tmp_path / "f.tir").write_text(SCALE.format(name="f", factor=4))
    assert factor() == 4
    assert "different" in command("diff", tmp_path / "original", tmp_path, status=1)


def test_a_stored_dump_opens(tmp_path):
    dumped = shutil.copytree(STORED, tmp_path / "dump")
    assert "difference: passed" in command("check", dumped)
    for words in ["fmt"], ["host", "-o", tmp_path / "out.c"], ["run"], ["precompile", "-o", tmp_path / "binaries"]:
        command(*words, dumped)
    before = (dumped / "difference.tir").read_text()
    command(dumped, "--dump-ir", "parsed", "-o", dumped / "difference.tir", status=2)
    assert (dumped / "difference.tir").read_text() == before


def test_a_folder_without_tir_is_an_error(tmp_path):
    assert "has no .tir file" in command(tmp_path, status=1)
