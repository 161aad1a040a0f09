from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, Generic, TypeAlias, TypeVar

from ._errors import Message

_Path: TypeAlias = str | PathLike[str]
_Result = TypeVar("_Result")
_Report: TypeAlias = tuple[str, list[str], list[str]]
Tuned: TypeAlias = tuple[
    Output,
    str,
    list[tuple[str, str, float, float, int, int, int, bool, bool, float | None, float | None]],
    list[str],
    Callable[[], None],
]

version: str

class Job(Generic[_Result]):
    def wait(self, seconds: float, /) -> bool: ...
    def cancel(self) -> None: ...
    def progress(self) -> float: ...
    def result(self) -> _Result: ...

class Source:
    name: str
    text: str
    def __init__(self, name: str, text: str, /) -> None: ...

class Options:
    def __init__(
        self,
        function: str,
        level: int,
        target: str,
        keep_launches: bool,
        tvm_memory: bool,
        explain: bool,
        build_options: str,
        records: _Path,
        constants: list[str],
        float16: bool,
        tir_only: bool,
    ) -> None: ...
    def aim_at(self, device: DeviceInfo, has_chosen_target: bool, /) -> None: ...

class Program:
    def source(self) -> str: ...
    def kernels(self) -> list[tuple[str, str]]: ...
    def plan(self) -> str: ...

class Output:
    program: Program
    rendered: str
    def messages(self) -> list[Message]: ...
    def tvm_bytes(self, since_021: bool, /) -> bytes: ...
    def save(self, path: _Path, inputs: list[str], /) -> list[str]: ...

class DeviceOptions:
    def __init__(self, name: str, remote: str, isolated: bool, timeout: float, runner: str, python: str, /) -> None: ...

class DeviceInfo:
    name: str
    version: str
    driver: str
    is_gpu: bool
    fp16: bool
    fp64: bool
    images: bool

class Device:
    def info(self) -> DeviceInfo: ...

class Function:
    def __init__(self, device: Device, program: Program, name: str, /) -> None: ...
    def call(self, values: list[object], sizes: Mapping[str, int], /) -> None: ...
    def set_constant(self, param: int, value: object, /) -> None: ...
    def shapes(self, values: list[object], sizes: Mapping[str, int], /) -> list[list[int]]: ...

class Subject:
    def __init__(
        self,
        tir: Source | None,
        path: str,
        program: Program | None,
        options: Options,
        targets_device: bool,
        args: str,
        /,
    ) -> None: ...
    def signatures(self) -> Job[Signatures]: ...

class Inputs: ...

class Signatures:
    def inputs(self, values: dict[Any, object], sizes: Mapping[str, int], seed: int, /) -> Inputs: ...

def read_source(path: str, /) -> Source: ...
def compile(source: Source, options: Options, /) -> Job[Output]: ...
def signatures(source: Source, /) -> Job[str]: ...
def is_raised(source: Source, /) -> Job[bool]: ...
def signatures_of(program: Program, /) -> Signatures: ...
def constant_names(signatures: Signatures, /) -> list[str]: ...
def weights_for(signatures: Signatures, path: _Path, /) -> dict[str, Any]: ...
def bound_constants(source: Source, /) -> dict[str, Any]: ...
def load_program(path: _Path, /) -> Program: ...
def split_kernels(text: str, /) -> list[tuple[str, str]]: ...
def needs_own_plan(text: str, /) -> bool: ...
def write_files(files: list[tuple[str, str]], /) -> None: ...
def open_device(options: DeviceOptions, /) -> Job[Device]: ...
def list_devices(options: DeviceOptions, /) -> Job[list[DeviceInfo]]: ...

class Page:
    def __init__(self, path: str, inputs: list[str], runner: str, /) -> None: ...

def check(
    subject: Subject,
    where: DeviceOptions | None,
    inputs: Inputs,
    signatures: Signatures,
    expect: dict[Any, object],
    rtol: float | None,
    atol: float | None,
    /,
) -> Job[_Report]: ...
def diff(
    old: Subject,
    new: Subject,
    where: DeviceOptions | None,
    inputs: Inputs,
    rtol: float | None,
    atol: float | None,
    seconds: float,
    search_seconds: float | None,
    witness_folder: str,
    page: Page,
    /,
) -> Job[_Report]: ...
def bench(
    subject: Subject, where: DeviceOptions | None, inputs: Inputs, warmup: float, seconds: float, page: Page, /
) -> Job[_Report]: ...
def tune(
    source: Source,
    options: Options,
    where: DeviceOptions,
    inputs: Inputs,
    seconds: float,
    trials: int,
    jobs: int,
    keeps_to_target: bool,
    page: Page,
    /,
) -> Job[Tuned]: ...
