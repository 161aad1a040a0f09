"""`check`, `diff`, `bench` and `tune`. Each keeps the driver in a child process, so that its crash is an exception."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._device import RUNNER, DeviceLike, as_device, is_reference, options_of
from ._errors import Error, TirWarning, UsageError
from ._jobs import POLL_SECONDS, Progress, wait
from ._module import CompiledModule, Module
from ._results import BenchResult, CheckResult, DiffResult, FunctionTune, TuneInterrupted, TuneResult, from_json
from ._source import Options, PathLike, Tir, Weights, as_path, choose_weights, native_options, opencl_path, read_model

if TYPE_CHECKING:
    from typing_extensions import Unpack

Kernels = Tir | Module
"""TIR, the path of a `.cl` file, or a module."""
Values = Mapping[Any, object]
"""Arrays and numbers, by a parameter's name or position."""
Result = TypeVar("Result")


class _Subject:
    """Kernels to run, and the weights that come with them."""

    def __init__(self, kernels: Kernels, options: Options, args: PathLike | None, tir: Tir | None = None) -> None:
        """`tir` is what kernels that come without TIR of their own implement."""
        self.source: _native.Source | None
        self.source, self.weights = (None, {}) if tir is None else read_model(tir, options)
        path = opencl_path(kernels) or ""
        program = None
        if isinstance(kernels, Module):
            program = kernels._program
            self.weights |= kernels.weights
            if isinstance(kernels, CompiledModule) and self.source is None:
                self.source = kernels._tir
                options = {**kernels._reading, **options}
                if len(kernels) == 1:
                    options = {"function": kernels.function.name, **options}
        elif not path:
            self.source, self.weights = read_model(kernels, options)
        self.native = _native.Subject(
            self.source, path, program, native_options(options), "target" not in options, os.fspath(args or "")
        )

    @cached_property
    def signatures(self) -> _native.Signatures:
        return wait(self.native.signatures())

    def inputs(
        self, values: Values | None, weights: Weights | None, sizes: Mapping[str, int] | None, seed: int
    ) -> _native.Inputs:
        arrays = choose_weights(self.signatures, self.weights, weights) | dict(values or {})
        return self.signatures.inputs(arrays, sizes or {}, seed)


def _have_same_weights(old: _Subject, new: _Subject) -> bool:
    """Or only one side has any."""
    if not old.weights or not new.weights:
        return True
    import numpy as np

    return old.weights.keys() == new.weights.keys() and all(
        np.array_equal(value, new.weights[name], equal_nan=True) for name, value in old.weights.items()
    )


def _where(device: DeviceLike) -> _native.DeviceOptions | None:
    chosen = as_device(device)
    return None if is_reference(chosen) else options_of(chosen, isolated=True)


def _refuse_negative(**numbers: float | None) -> None:
    for name, number in numbers.items():
        if number is not None and not number >= 0:
            raise UsageError(f"`{name}` needs a number that is not negative")


def _page(html: PathLike | None, weights: Weights | None, options: Options) -> _native.Page:
    return _native.Page(os.fspath(html or ""), [as_path(weights) or "", options.get("target", "")], RUNNER)


def _warn_of_kept_files(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, TirWarning, stacklevel=4)


def _report(
    kind: type[Result], job: _native.Job[tuple[str, list[str], list[str]]], progress: Progress | None
) -> Result:
    text, details, notes = wait(job, progress)
    _warn_of_kept_files(notes)
    document = json.loads(text)
    for function, lines in zip(document["functions"], details, strict=True):
        function["details"] = lines
    result: Result = from_json(kind, document)
    return result


def check(
    tir: Tir | CompiledModule,
    *,
    kernels: PathLike | Module | None = None,
    device: DeviceLike = None,
    inputs: Values | None = None,
    weights: Weights | None = None,
    expect: Values | None = None,
    sizes: Mapping[str, int] | None = None,
    args: PathLike | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> CheckResult:
    """Runs each function on the device and in the reference interpreter, and compares.

    `kernels` runs in place of compiling `tir`. Inputs that are not given are seeded random values, and `expect` gives
    outputs to compare with too. The device `reference` runs the interpreter's sanitiser alone.
    """
    _refuse_negative(seed=seed)
    if opencl_path(tir) or (isinstance(tir, Module) and (kernels is not None or not isinstance(tir, CompiledModule))):
        raise UsageError("`check` needs TIR as its reference; give the kernels as `kernels=`")
    if kernels is not None and not (isinstance(kernels, Module) or opencl_path(kernels)):
        raise UsageError("`kernels` needs a module or a .cl file")
    if kernels is None or isinstance(tir, Module):
        subject = _Subject(tir, options, args)
    else:
        subject = _Subject(kernels, options, args, tir)
    given = subject.inputs(inputs, weights, sizes, seed)
    job = _native.check(subject.native, _where(device), given, subject.signatures, dict(expect or {}), rtol, atol)
    return _report(CheckResult, job, progress)


def diff(
    old: Kernels,
    new: Kernels,
    *,
    launches_from: Tir | None = None,
    device: DeviceLike = None,
    inputs: Values | None = None,
    weights: Weights | None = None,
    sizes: Mapping[str, int] | None = None,
    args: PathLike | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    seconds: float = 0.5,
    search: float | None = None,
    save_input: PathLike | None = None,
    html: PathLike | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> DiffResult:
    """Proves two sides the same, or looks for an input that shows a difference, and races them if they agree.

    The search takes about `search` seconds, and the race `seconds`. An input that is found goes to the folder
    `save_input`, and a report to the file `html`.
    `launches_from` is the TIR that says how to launch a `.cl` file that has no plan, such as TVM's.
    """
    _refuse_negative(seed=seed)
    before, after = (_Subject(side, options, args, launches_from if opencl_path(side) else None) for side in (old, new))
    if not _have_same_weights(before, after):
        raise UsageError("the two sides have different weights, and `diff` runs both on the same")
    before.weights = before.weights or after.weights
    given, folder = before.inputs(inputs, weights, sizes, seed), os.fspath(save_input or "")
    page = _page(html, weights, options)
    job = _native.diff(before.native, after.native, _where(device), given, rtol, atol, seconds, search, folder, page)
    return _report(DiffResult, job, progress)


def bench(
    kernels: Kernels,
    *,
    device: DeviceLike = None,
    inputs: Values | None = None,
    weights: Weights | None = None,
    sizes: Mapping[str, int] | None = None,
    args: PathLike | None = None,
    seed: int = 0,
    warmup: float = 0.1,
    seconds: float = 0.5,
    html: PathLike | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> BenchResult:
    """Times each kernel by the device's clock: each function for `seconds`, after `warmup` seconds of calls.

    A report goes to the file `html`.
    """
    _refuse_negative(seed=seed)
    subject = _Subject(kernels, options, args)
    given = subject.inputs(inputs, weights, sizes, seed)
    job = _native.bench(subject.native, _where(device), given, warmup, seconds, _page(html, weights, options))
    return _report(BenchResult, job, progress)


def tune(
    tir: Tir,
    *,
    device: DeviceLike = None,
    budget: float = 20,
    trials: int = 0,
    jobs: int = 0,
    inputs: Values | None = None,
    weights: Weights | None = None,
    sizes: Mapping[str, int] | None = None,
    seed: int = 0,
    html: PathLike | None = None,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> TuneResult:
    """Searches equivalent kernels on the device, for up to `budget` seconds and `trials` candidates a function.

    With a `target`, candidates keep to its limits too. Ctrl-C raises TuneInterrupted, which holds the best so far.
    So does an Error that comes after some function was finished, in its `result`. A report goes to the file `html`.
    """
    _refuse_negative(budget=budget, trials=trials, jobs=jobs, seed=seed)
    if opencl_path(tir):
        raise UsageError("`tune` takes TIR, and not OpenCL")
    subject, settings, chosen = _Subject(tir, options, None), native_options(options), as_device(device)
    if (source := subject.source) is None:
        raise UsageError("`tune` takes TIR, and not OpenCL")
    given = subject.inputs(inputs, weights, sizes, seed)
    where = options_of(chosen, isolated=True)
    page = _page(html, weights, options)
    job = _native.tune(source, settings, where, given, budget, trials, jobs, "target" in options, page)

    def gather(outcome: _native.Tuned) -> TuneResult:
        output, winners, rows, notes, raise_failure = outcome
        module = CompiledModule(source, output, chosen, options)
        module._bind(subject.weights, weights)
        result = TuneResult(module, winners, tuple(FunctionTune(*row) for row in rows))
        _warn_of_kept_files(notes)
        try:
            raise_failure()
        except Error as error:
            error.result = result
            raise
        return result

    try:
        return gather(wait(job, progress))
    except KeyboardInterrupt:
        # The search ends with the candidate that it is on. A second Ctrl-C gives that up too.
        while not job.wait(POLL_SECONDS):
            pass
        raise TuneInterrupted(gather(job.result())) from None
