"""Replacing TVM's kernels with ours, for functions that nobody has edited."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count

from .._device import DeviceLike
from .._errors import CompileError, TirWarning, UsageError
from .._module import CompiledModule, compile_quietly
from .._source import Options, native_options
from ._errors import PutBackError
from ._folder import has_kernels
from ._forms import Forms
from ._graft import Graft
from ._instrument import NESTING_HELP
from ._release import Node

Attempt = tuple[str, CompiledModule | CompileError]
"""The name of a form, and what came of compiling it."""


class Replacer(Graft):
    def __init__(self, device: DeviceLike, options: Options) -> None:
        super().__init__()
        if unfit := options.keys() & {"function", "constants"}:
            raise UsageError(f"the option `{min(unfit)}` has no meaning for a build")
        native_options(options)
        self._device, self._options = device, options
        self.replaced: dict[str, str] = {}
        """For each function that was compiled with no edit, the form: `unscheduled`, `scheduled` or `lowered`."""
        self.kept: dict[str, str] = {}
        """For each that could not be, and so has TVM's kernels, the reason."""

    def on_start(self) -> None:
        super().on_start()
        self.replaced, self.kept = {}, {}

    def replace(self, functions: list[Forms]) -> dict[str, Node]:
        """Gives the replacements by name. Raises PutBackError in place of keeping a kernel that is wrong."""
        functions = [each for each in functions if has_kernels(each.text)]
        attempts = [self._attempts(each) for each in functions]
        with ThreadPoolExecutor(cpu_count()) as pool:
            firsts = list(pool.map(lambda each: next(each, None), attempts))
        replacements, messages = {}, []
        for function, attempt, others in zip(functions, firsts, attempts, strict=True):
            reason = "no form of it can be read"
            while attempt is not None and function.name not in replacements:
                form, module = attempt
                try:
                    if isinstance(module, CompileError):
                        raise module
                    replacements[function.name] = self.graft(function.lowered, function.name, module)
                    self.replaced[function.name] = form
                    messages.append(module.warnings)
                except (CompileError, PutBackError) as error:
                    reason, attempt = str(error), next(others, None)
            if function.name not in replacements:
                messages.append(self._keep(function, reason))
        if any(messages):
            warnings.warn("\n".join(filter(None, messages)), TirWarning, stacklevel=1)
        return replacements

    def _attempts(self, function: Forms) -> Iterator[Attempt]:
        options: Options = {"level": 1 if self._options.get("keep_launches") else 3, **self._options}
        for form, source in function.sources():
            try:
                yield form, compile_quietly(source, self._device, options, tvm_memory=True)
            except CompileError as error:
                yield form, error

    def _keep(self, function: Forms, reason: str) -> str:
        if function.fault:
            raise PutBackError(
                f"TVM's kernel for `{function.name}` is wrong, since {function.fault}, and ours cannot replace it:\n"
                f"{reason}"
            )
        self.kept[function.name] = reason
        return f"`{function.name}` keeps TVM's kernels, since ours cannot replace them:\n{reason}"


class Optimize(Replacer):
    def on_functions(self, functions: list[Forms]) -> dict[str, Node]:
        return self.replace(functions)

    def on_finish(self) -> None:
        super().on_finish()
        if not self.replaced and not self.kept:
            raise PutBackError(f"no OpenCL function was built, so none was optimised\n{NESTING_HELP}")
