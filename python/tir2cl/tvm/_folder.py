"""The folder of a dump, and its record of what was written there."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .. import _native
from .._errors import InputError

RECORD = "tir2cl.json"
FORMAT = 1
ORIGINALS = "original"
SOURCES = "source"
LONGEST_STEM = 160


def digest(data: bytes) -> str:
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def fingerprint(tir: str) -> str:
    """Leaves out the attributes, which name the host, so that a dump made for one machine serves for another."""
    return digest(re.sub(r"(?m)^\s*T\.func_attr\(.*$", "", tir).encode())


def has_kernels(tir: str) -> bool:
    return re.search(r"\.(launch_thread|device_entry)\(|\"(thread_extent|device_scope)\"", tir) is not None


@dataclass
class Entry:
    """One dumped function."""

    function: str
    original: str
    """The fingerprint of what TVM gave."""
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each file as it was written, by its path in the folder."""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, Entry] = {}
        """By the stem of their files."""
        record = path / RECORD
        if not record.exists():
            return
        try:
            stored = json.loads(record.read_bytes())
            if stored["format"] != FORMAT:
                raise ValueError(f"it has format {stored['format']}, and this tir2cl reads format {FORMAT}")
            self.entries = {stem: Entry(**entry) for stem, entry in stored["functions"].items()}
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"cannot use `{record}`: {error}") from None

    def choose_stem(self, function: str, original: str, taken: set[str]) -> str:
        """The stem that this very function has had, or else the first for its name that no other needs."""
        for stem, entry in self.entries.items():
            if (entry.function, entry.original) == (function, original):
                return stem
        stem = base = re.sub(r"[^A-Za-z0-9_]", "_", function)[:LONGEST_STEM]
        number = 1
        while stem in taken or (stem in self.entries and self.entries[stem].function != function):
            number += 1
            stem = f"{base}-{number}"
        return stem

    def written(self, stem: str) -> dict[str, str]:
        """The digests of a function's files."""
        return self.entries[stem].files if stem in self.entries else {}

    def edits(self, stem: str) -> list[Path]:
        """Those of a function's files that hold anything but what was written to them."""
        names = f"{stem}.tir", f"{SOURCES}/{stem}.tir", f"{stem}.cl", f"{stem}.plan.json", f"{ORIGINALS}/{stem}.tir"
        return [self.path / name for name in names if self.is_edited(stem, name)]

    def is_edited(self, stem: str, name: str) -> bool:
        path = self.path / name
        return path.exists() and digest(path.read_bytes()) != self.written(stem).get(name)

    def strays(self) -> list[Path]:
        """Files of kernels that belong to no dumped function."""
        paths = (path for pattern in ("*.tir", "*.cl", f"{SOURCES}/*.tir") for path in self.path.glob(pattern))
        return sorted(path for path in paths if path.is_file() and path.stem not in self.entries)

    def write(self, stem: str, entry: Entry, texts: dict[str, str]) -> None:
        """Replaces some of a function's files, and the record with them."""
        for name in texts:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        entry.files |= {name: digest(text.encode()) for name, text in texts.items()}
        self.entries[stem] = entry
        record = {"format": FORMAT, "functions": {stem: asdict(each) for stem, each in sorted(self.entries.items())}}
        files = {**texts, RECORD: json.dumps(record, indent=1) + "\n"}
        _native.write_files([(str(self.path / name), text) for name, text in files.items()])
