"""Writing the functions of a build to files."""

import warnings
from pathlib import Path

from .._errors import TirWarning
from ._folder import ORIGINALS, Entry, Folder, fingerprint, has_kernels
from ._instrument import NESTING_HELP, Instrument, function_of_kernel, kernel_prefix
from ._release import Node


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

    def on_function(self, name: str, function: Node) -> None:
        text = function.script() + "\n"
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
        folder.write(stem, entry, {f"{stem}.tir": text, f"{ORIGINALS}/{stem}.tir": text})
        # It would be out of date if the build failed before its kernels.
        (self._path / f"{stem}.cl").unlink(missing_ok=True)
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
