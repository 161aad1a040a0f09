"""Building with the edited files of a dump."""

import json
import warnings
from pathlib import Path
from typing import Any

from .. import _native
from .._device import DeviceLike
from .._errors import TirWarning
from .._jobs import wait
from .._module import Module, compile_source, load
from .._source import Options, read
from ._errors import PutBackError
from ._faults import merges_lanes
from ._folder import ORIGINALS, RECORD, SOURCES, Folder, fingerprint
from ._forms import Forms, describe_faults
from ._graft import blaming, check_stored
from ._instrument import NESTING_HELP, definition_in, function_of_kernel, kernel_prefix
from ._release import Node
from ._replace import Replacer


def _describe(params: list[dict[str, Any]]) -> list[str]:
    """All that a caller depends on."""
    return [f"{each['memory']} of {each['dtype']}{each['shape']} {each.get('image', '')}".strip() for each in params]


def _check_parameters(module: Module, name: str, original: str) -> None:
    if len(module) != 1:
        raise PutBackError(f"it has {len(module)} functions, and should have one")
    (plan,) = json.loads(wait(_native.signatures(_native.Source(f"<TVM's {name}>", original))))["functions"]
    given, wanted = _describe(module.function.params), _describe(plan["params"])
    if len(given) != len(wanted):
        raise PutBackError(f"it has {len(given)} parameters, and the model passes {len(wanted)}")
    for param, has, needs in zip(module.function.params, given, wanted, strict=True):
        if has != needs:
            raise PutBackError(f"its parameter `{param['name']}` is {has}, and the model passes {needs}")


class Override(Replacer):
    def __init__(self, path: Path, optimizes: bool, device: DeviceLike, options: Options) -> None:
        super().__init__(device, options)
        self._path, self._optimizes = path, optimizes
        self.used: list[Path] = []
        """The edited files that went into the build."""

    def on_start(self) -> None:
        super().on_start()
        self._folder = folder = Folder(self._path)
        if not folder.entries:
            raise PutBackError(f"`{self._path}` is no dump, as it has no `{RECORD}`\nhelp: build under `dump` first")
        if strays := folder.strays():
            raise PutBackError(
                f"`{strays[0]}` matches no function of the dump\n"
                "help: save it over the file of the function that it replaces, or move it out of the folder"
            )
        self._edits = {stem: self._only_edit(edits) for stem in folder.entries if (edits := folder.edits(stem))}
        self._bodies: dict[str, tuple[Path, dict[str, str]]] = {}
        self._has_built = False
        self.used = []

    def _only_edit(self, edits: list[Path]) -> Path:
        if edits[-1].parent == self._path / ORIGINALS:
            raise PutBackError(f"`{edits[-1]}` has been edited, but `{ORIGINALS}` is only for comparing with")
        if edits[0].suffix == ".json":
            raise PutBackError(f"`{edits[0]}` is not the plan of the kernels beside it\nhelp: remove it")
        if len(edits) > 1 and edits[0].suffix == ".tir":
            raise PutBackError(f"both `{edits[0]}` and `{edits[1]}` have been edited\nhelp: remove one of them")
        return edits[0]

    def on_functions(self, functions: list[Forms]) -> dict[str, Node]:
        self._has_built = True
        replacements, unedited = {}, []
        for function in functions:
            self._finish_bodies(self._bodies.pop(kernel_prefix(function.name), None))
            if (path := self._edit_of(function)) is None:
                unedited.append(function)
                continue
            self.used.append(path)
            with blaming(path):
                if (module := self._read_edit(path, function)) is not None:
                    _check_parameters(module, function.name, function.text)
                    replacements[function.name] = self.graft(function.lowered, function.name, module)
        if self._optimizes:
            return replacements | self.replace(unedited)
        if faulty := [each for each in unedited if each.fault]:
            replacements |= self.replace(faulty)
            warnings.warn(f"{describe_faults(faulty)}\nnote: ours go in their place", TirWarning, stacklevel=1)
        return replacements

    def _edit_of(self, function: Forms) -> Path | None:
        entries = {stem: entry for stem, entry in self._folder.entries.items() if entry.function == function.name}
        edited = [self._edits[stem] for stem in entries if stem in self._edits]
        if not edited:
            return None
        stem = next((stem for stem, entry in entries.items() if entry.original == fingerprint(function.text)), None)
        if stem is None:
            raise PutBackError(
                f"`{edited[0]}` is an edit of `{function.name}`, whose original has changed since it was dumped\n"
                "help: move the file away, dump again, and carry the edit over"
            )
        return self._edits.get(stem)

    def _read_edit(self, path: Path, function: Forms) -> Module | None:
        """Gives None for OpenCL that keeps TVM's launches, which goes in when TVM asks for each kernel."""
        earlier = f"help: edit `{SOURCES}/{path.stem}.tir` in its place"
        if path.suffix == ".tir":
            source = read(path)
            if merges_lanes(function.text) and merges_lanes(source.text):
                raise PutBackError(f"TVM has lowered it wrongly: {function.fault}\n{earlier}")
            return compile_source(source, self._device, self._options, tvm_memory=True)
        if path.with_suffix(".plan.json").exists():
            check_stored(module := load(path))
            return module
        text = path.read_text(encoding="utf-8")
        if _native.needs_own_plan(text):
            raise PutBackError(
                "tir2cl compiled its kernels for a plan, which is not beside it\n"
                "help: compile with `-o`, which writes both files"
            )
        if function.fault and ("// tir2cl:" not in text or merges_lanes(function.text)):
            raise PutBackError(f"TVM's kernel was wrong before the edit, since {function.fault}\n{earlier}")
        self._bodies[kernel_prefix(function.name)] = path, dict(_native.split_kernels(text))
        return None

    def on_kernel(self, name: str, source: str) -> str:
        if function_of_kernel(name) not in self._bodies:
            return super().on_kernel(name, source)
        path, kernels = self._bodies[function_of_kernel(name)]
        edited = kernels.pop(name, "")
        if definition_in(edited) != definition_in(source):
            raise PutBackError(f"`{path}` needs to keep the kernel `{name}`, with TVM's parameters")
        return edited

    @staticmethod
    def _finish_bodies(bodies: tuple[Path, dict[str, str]] | None) -> None:
        if bodies and bodies[1]:
            raise PutBackError(f"`{bodies[0]}` has the kernel `{min(bodies[1])}`, which TVM did not ask for")

    def on_finish(self) -> None:
        super().on_finish()
        for bodies in self._bodies.values():
            self._finish_bodies(bodies)
        for path in self._edits.values():
            if path not in self.used:
                hint = "help: move it out of the folder" if self._has_built else NESTING_HELP
                raise PutBackError(f"`{path}` has been edited, and matches no function of this build\n{hint}")
