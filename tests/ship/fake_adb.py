#!/usr/bin/env python3
"""Stands in for adb, with this machine as each phone. The folders under $FAKE_ADB are the phones' serials.

It keeps what adb's manual promises of `adb [-s SERIAL] shell [-T] COMMAND...`: -s overrides $ANDROID_SERIAL, the words
go unquoted to the phone's shell, standard output and error stay apart, and the command's exit status is adb's. Only
-T promises streams without a terminal, so nothing else is accepted. As with a real adb, the caller's environment does
not reach the phone, and a connection that breaks ends with status 0.

`adb devices -l` lists the phones. In a phone's folder, the file `state` replaces its line there, and the file
`unplugged` pulls its cable.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

attached = [path for path in sorted(Path(os.environ["FAKE_ADB"]).iterdir()) if not (path / "unplugged").exists()]
words, serial = sys.argv[1:], os.environ.get("ANDROID_SERIAL")
if words == ["devices", "-l"]:
    print("List of devices attached")
    for phone in attached:
        state = (phone / "state").read_text() if (phone / "state").exists() else "device usb:1-1 model:Phone_1"
        print(f"{phone.name:22} {state} transport_id:1")
    sys.exit(print())
if words[0] == "-s":
    serial, words = words[1], words[2:]
if words[:2] != ["shell", "-T"]:
    sys.exit(f"adb: unexpected arguments {words[:2]}")

phones = [path for path in attached if serial in (None, path.name)]
if not phones:
    sys.exit(f"error: device '{serial}' not found" if serial else "error: no devices/emulators found")
if len(phones) > 1:
    sys.exit("error: more than one device/emulator")

# A test that limits the size of files means those of this machine.
resource.setrlimit(resource.RLIMIT_FSIZE, [resource.getrlimit(resource.RLIMIT_FSIZE)[1]] * 2)
# These stand for the phone's own programs and driver.
system = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH", "OCL_ICD_VENDORS") if name in os.environ}
shell = subprocess.Popen(["sh", "-c", "exec " + " ".join(words[2:])], env={**system, "XDG_CACHE_HOME": str(phones[0])})
with open(phones[0] / "connections", "a") as log:
    print(shell.pid, file=log)
status = shell.wait()
sys.exit(0 if (phones[0] / "unplugged").exists() else status if status >= 0 else 128 - status)
