"""What `check`, `diff`, `bench` and `tune` give. The fields are those of the command line's JSON."""

import dataclasses
import types
import typing
from dataclasses import dataclass, field
from typing import Any

from ._errors import Diagnostic
from ._module import CompiledModule


def from_json(kind: Any, value: Any) -> Any:
    """Converts parsed JSON to the type `kind`. Keys for which a class has no field are dropped."""
    if value is None:
        return None
    if isinstance(kind, types.UnionType):
        # JSON spells infinity and NaN as strings, and 64-bit integers must stay exact.
        options = typing.get_args(kind)
        return value if type(value) in options else from_json(options[0], value)
    if typing.get_origin(kind) is tuple:
        return tuple(from_json(typing.get_args(kind)[0], item) for item in value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        fields = (each for each in dataclasses.fields(kind) if each.name in value)
        return kind(**{each.name: from_json(each.type, value[each.name]) for each in fields})
    return float(value) if kind is float else value


@dataclass(frozen=True)
class DeviceName:
    name: str
    driver: str


@dataclass(frozen=True)
class Spread:
    """Microseconds."""

    median: float
    p10: float
    p90: float


@dataclass(frozen=True)
class Element:
    index: tuple[int, ...]
    expected: float | int
    actual: float | int


@dataclass(frozen=True)
class Comparison:
    """How one output came out on one set of inputs."""

    name: str
    small_integer_inputs: bool
    elements: int
    unequal: int
    """Elements that are not the same bit for bit."""
    wrong: int
    """Elements that are out of tolerance."""
    rtol: float
    atol: float
    worst: Element | None


@dataclass(frozen=True)
class WrongKernel:
    kernel: str
    line: int
    output: Comparison


@dataclass(frozen=True)
class Speed:
    ratio: float
    """Old time over new, with the 95% interval from `low` to `high`."""
    low: float
    high: float
    noise: bool
    old_us: Spread
    new_us: Spread


@dataclass(frozen=True)
class Proof:
    """What the exact test shows of two sides."""

    status: str
    """`proved`, `partial`, `differs`, `undecided` or `not tried`."""
    sizes: tuple[dict[str, int], ...]
    """The symbolic sizes at which the formulas are the same."""
    fixed: tuple[str, ...]
    """The parameters that decide what runs. A partial proof holds only for the values tried for those."""
    detail: str
    old_lines: tuple[int, ...]
    new_lines: tuple[int, ...]


@dataclass(frozen=True)
class Witness:
    """An input that shows a difference."""

    sizes: dict[str, int]
    inputs: dict[str, str]
    """How each parameter's values were drawn."""
    stray_store: str | None


@dataclass(frozen=True)
class NeededInputs:
    names: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class KernelTime:
    kernel: str
    line: int
    launches: int
    us: Spread
    share: float
    gflops: float
    gb_per_s: float
    layer: str | None


@dataclass(frozen=True)
class WrongLayer:
    layer: str
    kernel: str | None
    line: int
    fused_before: tuple[str, ...]
    """Earlier layers whose results were fused away, and in which the fault may lie too."""
    output: Comparison


@dataclass(frozen=True)
class Deviation:
    name: str
    relative_rms: float
    largest: float


@dataclass(frozen=True)
class Layers:
    """How two runs of a model compare, layer by layer."""

    count: int
    compared: int
    first_wrong: WrongLayer | None
    float16_errors: tuple[Deviation, ...] | None
    """What `float16` costs each output."""


@dataclass(frozen=True)
class LayerTime:
    """All the calls of one TIR function in a model."""

    function: str
    calls: int
    launches: int
    us: float
    share: float
    gflops: float


@dataclass(frozen=True)
class ModelTime:
    wall_us: Spread
    gaps_us: float
    setup_launches: int
    constant_bytes: int
    temporary_bytes: int
    most_live_bytes: int
    layers: tuple[LayerTime, ...]


@dataclass(frozen=True)
class FunctionReport:
    function: str
    device: DeviceName
    chosen_sizes: dict[str, int]
    """The symbolic sizes that nothing settled, and the values that they got."""
    details: str = field(repr=False)
    """As the command line prints them."""


@dataclass(frozen=True)
class FunctionCheck(FunctionReport):
    status: str
    """`passed`, `faulty`, `mismatch`, `needs inputs` or `device failed`."""
    error: str | None
    diagnostics: tuple[Diagnostic, ...]
    outputs: tuple[Comparison, ...]
    expectations: tuple[Comparison, ...]
    first_wrong_kernel: WrongKernel | None
    layers: Layers | None
    right_unoptimised: bool | None
    """After a mismatch: whether the kernels are right with the driver's optimiser off."""
    witness: Witness | None
    needed_inputs: NeededInputs | None


@dataclass(frozen=True)
class FunctionDiff(FunctionReport):
    verdict: str
    """`identical`, `within rounding`, `different`, `undefined` or `needs inputs`."""
    old_diagnostics: tuple[Diagnostic, ...]
    new_diagnostics: tuple[Diagnostic, ...]
    outputs: tuple[Comparison, ...]
    layers: Layers | None
    proof: Proof
    inputs_tried: int
    witness: Witness | None
    needed_inputs: NeededInputs | None
    speed: Speed | None
    emulated_half: bool


@dataclass(frozen=True)
class FunctionBench(FunctionReport):
    us: Spread
    calls: int
    emulated_half: bool
    kernels: tuple[KernelTime, ...]
    model: ModelTime | None


@dataclass(frozen=True)
class FunctionTune:
    function: str
    device: str
    """Empty if the search was interrupted before it came to this function."""
    plain_us: float
    tuned_us: float
    tried: int
    wrong: int
    failed: int
    recorded: bool
    emulated_half: bool
    plain_error: float | None
    """The relative error against float64, or None where there is no new winner or the time ran out."""
    tuned_error: float | None

    @property
    def speedup(self) -> float:
        return self.plain_us / self.tuned_us if self.tuned_us else 1.0


@dataclass(frozen=True)
class CheckResult:
    """True if every function passed."""

    functions: tuple[FunctionCheck, ...]

    @property
    def passed(self) -> bool:
        return all(each.status == "passed" for each in self.functions)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "".join(f"{each.function}: {each.status}\n{each.details}" for each in self.functions).rstrip()


@dataclass(frozen=True)
class DiffResult:
    """True if the sides agree. Of several functions, those that compile to the same kernels are left out."""

    functions: tuple[FunctionDiff, ...]

    @property
    def agrees(self) -> bool:
        return all(each.verdict in ("identical", "within rounding") for each in self.functions)

    def __bool__(self) -> bool:
        return self.agrees

    def __str__(self) -> str:
        return "".join(f"{each.function}: {each.verdict}\n{each.details}" for each in self.functions).rstrip()


@dataclass(frozen=True)
class BenchResult:
    functions: tuple[FunctionBench, ...]
    """The slowest comes first."""

    @property
    def us(self) -> float:
        """The sum of the functions' median kernel times."""
        return sum(each.us.median for each in self.functions)

    def __str__(self) -> str:
        return "".join(f"{each.function}: {each.us.median:.1f} us\n{each.details}" for each in self.functions).rstrip()


@dataclass(frozen=True)
class TuneResult:
    module: CompiledModule
    """Each function's winner, or else its plain compile."""
    tir: str = field(repr=False)
    """The same as TIR, to go on editing, or for `tir2cl.tvm.override`."""
    functions: tuple[FunctionTune, ...]

    def __str__(self) -> str:
        return "\n".join(
            f"{each.function}: {each.speedup:.2f}x, {each.plain_us:.1f} us -> {each.tuned_us:.1f} us"
            for each in self.functions
        )


class TuneInterrupted(KeyboardInterrupt):
    """Ctrl-C ended a search. `result` holds the best so far."""

    def __init__(self, result: TuneResult) -> None:
        super().__init__()
        self.result = result
