#!/usr/bin/env python3
"""Stands in for adb, with this machine as each phone. The folders under $FAKE_ADB are the phones' serials.

It keeps what adb's manual promises of `adb [-s SERIAL] shell [-T] COMMAND...`: -s overrides $ANDROID_SERIAL, the words
go unquoted to the phone's shell, standard output and error stay apart, and the command's exit status is adb's. Only
-T promises streams without a terminal, so nothing else is accepted.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

words, serial = sys.argv[1:], os.environ.get("ANDROID_SERIAL")
if words[0] == "-s":
    serial, words = words[1], words[2:]
if words[:2] != ["shell", "-T"]:
    sys.exit(f"adb: unexpected arguments {words[:2]}")

phones = [path for path in Path(os.environ["FAKE_ADB"]).iterdir() if serial in (None, path.name)]
if not phones:
    sys.exit(f"error: device '{serial}' not found" if serial else "error: no devices/emulators found")
if len(phones) > 1:
    sys.exit("error: more than one device/emulator")

# A test that limits the size of files means those of this machine.
resource.setrlimit(resource.RLIMIT_FSIZE, [resource.getrlimit(resource.RLIMIT_FSIZE)[1]] * 2)
shell = subprocess.Popen(
    ["sh", "-c", "exec " + " ".join(words[2:])], env={**os.environ, "XDG_CACHE_HOME": str(phones[0])}
)
with open(phones[0] / "connections", "a") as log:
    print(shell.pid, file=log)
status = shell.wait()
sys.exit(status if status >= 0 else 128 - status)
