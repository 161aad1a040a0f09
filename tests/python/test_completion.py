"""`tir2cl completion`, in the shells themselves."""

import os
import shutil
import subprocess

import pytest

TIR2CL = os.environ.get("TIR2CL", "tir2cl")


def in_shell(shell, commands):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script = subprocess.check_output([TIR2CL, "completion", shell], text=True)
    return subprocess.check_output([shell, "-c", script + commands], text=True).splitlines()


def bash(line):
    words = f"COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))"
    return in_shell("bash", f'{words}; _tir2cl_complete; printf "%s\\n" "${{COMPREPLY[@]}}"')


def fish(line):
    return [offer.split("\t")[0] for offer in in_shell("fish", f"complete -C '{line}'")]


@pytest.mark.parametrize("complete", [bash, fish])
@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("tir2cl che", ["check"]),
        ("tir2cl f.tir --keep", ["--keep-launches"]),
        ("tir2cl diff a.tir --wat", ["--watch"]),
        ("tir2cl f.tir --dump-ir l", ["lowered"]),
        ("tir2cl completion z", ["zsh"]),
    ],
)
def test_commands_options_and_values_complete(complete, line, offers):
    assert complete(line) == offers
