"""Building with the edited files of a dump."""

import json
from pathlib import Path
from typing import Any

from .. import _native
from .._device import DeviceLike
from .._jobs import wait
from .._module import Module, compile_source, load
from .._source import Options, read
from ._errors import PutBackError
from ._folder import ORIGINALS, RECORD, Folder, fingerprint
from ._graft import Graft, blaming, check_stored
from ._instrument import NESTING_HELP, definition_in, function_of_kernel, kernel_prefix
from ._release import Node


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


class Override(Graft):
    def __init__(self, path: Path, device: DeviceLike, options: Options) -> None:
        super().__init__()
        self._path, self._device, self._options = path, device, options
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
        if edits[-1].parent != self._path:
            raise PutBackError(f"`{edits[-1]}` has been edited, but `{ORIGINALS}` is only for comparing with")
        if edits[0].suffix == ".json":
            raise PutBackError(f"`{edits[0]}` is not the plan of the kernels beside it\nhelp: remove it")
        if len(edits) > 1 and edits[0].suffix == ".tir":
            raise PutBackError(f"both `{edits[0]}` and `{edits[1]}` have been edited\nhelp: remove one of them")
        return edits[0]

    def on_function(self, name: str, function: Node) -> Node:
        self._has_built = True
        self._finish_bodies(self._bodies.pop(kernel_prefix(name), None))
        entries = {stem: entry for stem, entry in self._folder.entries.items() if entry.function == name}
        edited = [self._edits[stem] for stem in entries if stem in self._edits]
        if not edited:
            return None
        text = function.script() + "\n"
        stem = next((stem for stem, entry in entries.items() if entry.original == fingerprint(text)), None)
        if stem is None:
            raise PutBackError(
                f"`{edited[0]}` is an edit of `{name}`, whose original has changed since it was dumped\n"
                "help: move the file away, dump again, and carry the edit over"
            )
        if stem not in self._edits:
            return None
        path = self._edits[stem]
        self.used.append(path)
        with blaming(path):
            if path.suffix == ".tir":
                module: Module = compile_source(read(path), self._device, self._options, tvm_memory=True)
            elif path.with_suffix(".plan.json").exists():
                check_stored(module := load(path))
            else:
                # TVM's own OpenCL, which keeps TVM's launches.
                source = path.read_text(encoding="utf-8")
                if _native.needs_own_plan(source):
                    raise PutBackError(
                        "tir2cl compiled its kernels for a plan, which is not beside it\n"
                        "help: compile with `-o`, which writes both files"
                    )
                self._bodies[kernel_prefix(name)] = path, dict(_native.split_kernels(source))
                return None
            _check_parameters(module, name, text)
            return self.graft(function, name, module, module.function.name)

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
