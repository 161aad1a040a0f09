"""Writing the functions of a build to files."""

import json
import warnings
from pathlib import Path

from .._errors import TirWarning
from ._folder import ORIGINALS, SOURCES, Entry, Folder, fingerprint, has_kernels
from ._forms import Forms, Identity, describe_faults, identity_of
from ._instrument import NESTING_HELP, Instrument, function_of_kernel, kernel_prefix
from ._release import Node
from ._usage import Survey, Usage


class Dump(Instrument):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self.files: dict[str, Path] = {}
        """The `.tir` file of each function that was built, by its stem."""

    def on_start(self) -> None:
        self._folder = Folder(self._path)
        self.files = {}
        self._kernels: dict[str, tuple[str, dict[str, str]]] = {}
        self._usages: dict[Identity, Usage] = {}

    def on_calls(self, module: Node) -> None:
        self._usages = Survey(module).usages

    def on_functions(self, functions: list[Forms]) -> dict[str, Node]:
        for function in functions:
            self._save(function)
        if faulty := [each for each in functions if each.fault]:
            message = f"{describe_faults(faulty)}\nhelp: `optimize` and `override` replace such kernels"
            warnings.warn(message, TirWarning, stacklevel=1)
        return {}

    def _texts(self, stem: str, function: Forms) -> dict[str, str]:
        """By their paths in the folder."""
        texts = {f"{stem}.tir": function.text, f"{ORIGINALS}/{stem}.tir": function.text}
        form, source = next(function.sources(), ("lowered", None))
        if source and form != "lowered":
            texts[f"{SOURCES}/{stem}.tir"] = source.text
        usage = None if function.scheduled is None else self._usages.get(identity_of(function.scheduled))
        if usage and not self._folder.is_edited(stem, f"{stem}.args.json"):
            texts[f"{stem}.args.json"] = json.dumps(usage.argument_file(function.name), indent=1) + "\n"
        return texts

    def _save(self, function: Forms) -> None:
        name, text = function.name, function.text
        self._kernels.pop(kernel_prefix(name), None)
        if not has_kernels(text):
            return
        folder, original = self._folder, fingerprint(text)
        stem = folder.choose_stem(name, original, set(self.files))
        self.files[stem] = self._path / f"{stem}.tir"
        if edits := folder.edits(stem):
            if stem not in folder.entries or folder.entries[stem].original != original:
                message = f"`{edits[0]}` is kept, as it has been edited, but it is no edit of this build's `{name}`"
                warnings.warn(message, TirWarning, stacklevel=1)
            return
        # The old .cl keeps its digest until it is gone, so that a kill in between does not make an edit of it.
        entry = Entry(name, original, dict(folder.written(stem)))
        folder.write(stem, entry, texts := self._texts(stem, function))
        # What is left of an earlier build is out of date. So the .cl would be, if this one failed before its kernels.
        for old in f"{stem}.cl", f"{SOURCES}/{stem}.tir", f"{stem}.args.json":
            if old not in texts and not folder.is_edited(stem, old):
                (self._path / old).unlink(missing_ok=True)
        self._kernels[kernel_prefix(name)] = stem, {}

    def on_kernel(self, name: str, source: str) -> str:
        if found := self._kernels.get(function_of_kernel(name)):
            stem, sources = found
            sources[name] = f"// Function: {name}\n{source}"
            text = "".join(sources[kernel] for kernel in sorted(sources, key=lambda kernel: (len(kernel), kernel)))
            self._folder.write(stem, self._folder.entries[stem], {f"{stem}.cl": text})
        return source

    def on_finish(self) -> None:
        if not self.files:
            warnings.warn(f"no OpenCL function was built, so none was dumped\n{NESTING_HELP}", TirWarning, stacklevel=1)
