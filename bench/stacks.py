"""Writes Relax models of any depth for `scaling.py`, without TVM. Each is a stack of one kind of layer."""

from collections.abc import Callable
from dataclasses import dataclass

Shape = tuple[int, ...]


@dataclass
class Call:
    """A call of one TIR function. Its parameters are named `A`, `B` and so on, and its result `Y`."""

    name: str
    arguments: list[str]
    shape: Shape
    body: str


@dataclass
class Layer:
    """Calls that read the tensor `x`, the weights and each other. The last one gives the next layer's `x`."""

    weights: dict[str, Shape]
    calls: list[Call]


def stage(target: str, shape: Shape, value: str, summed: Shape = ()) -> str:
    """A block that computes `target[i, j, ...]`, as a sum over `r, s, ...` if `summed` has their extents."""
    axes, sums = list("ijkl"[: len(shape)]), list("rst"[: len(summed)])
    loops = ", ".join(f"{axis}0" for axis in axes + sums)
    element = f"{target}[{', '.join(axes)}]"
    lines = [
        *([f"{target} = T.sblock_alloc_buffer({shape})"] if target != "Y" else []),
        f"for {loops} in T.grid{shape + summed}:",
        f'    with T.sblock("{target}"):',
        f'        {", ".join(axes + sums)} = T.axis.remap("{"S" * len(axes)}{"R" * len(sums)}", [{loops}])',
        *(["        with T.init():", f"            {element} = T.float32(0)"] if summed else []),
        f"        {element} = {element} + {value}" if summed else f"        {element} = {value}",
    ]
    return "".join(f"        {line}\n" for line in lines)


def dense(scale: float) -> Layer:
    """A product and a bias. It is quick to compile, so any work that grows faster than the model stands out."""
    body = stage("total", (1, 8), "A[i, r] * B[r, j]", (8,))
    body += stage("Y", (1, 8), f"total[i, j] * T.float32({scale}) + C[j]")
    return Layer({"matrix": (8, 8), "bias": (8,)}, [Call("dense", ["x", "matrix", "bias"], (1, 8), body)])


def convolution(scale: float) -> Layer:
    """A padded 3 x 3 convolution with a bias, a residual connection and a ReLU."""
    image = (1, 16, 8, 8)
    padded = "T.if_then_else(1 <= k and k < 9 and 1 <= l and l < 9, A[i, j, k - 1, l - 1], T.float32(0))"
    body = (
        stage("padded", (1, 16, 10, 10), padded)
        + stage("total", image, "padded[i, r, k + s, l + t] * B[j, r, s, t]", (16, 3, 3))
        + stage("Y", image, f"T.max(total[i, j, k, l] * T.float32({scale}) + C[0, j, 0, 0] + A[i, j, k, l], 0)")
    )
    reshape = Call("reshape", ["bias"], (1, 16, 1, 1), stage("Y", (1, 16, 1, 1), "A[j]"))
    return Layer(
        {"filters": (16, 16, 3, 3), "bias": (16,)}, [reshape, Call("conv", ["x", "filters", "reshape"], image, body)]
    )


def attention(scale: float) -> Layer:
    """A norm, three projections, attention and a residual connection."""
    tokens, scores = (32, 64), (32, 32)
    norm = stage("squares", (32, 1), "A[i, r] * A[i, r]", (64,))
    norm += stage("Y", tokens, f"A[i, j] * T.rsqrt(squares[i, 0] + T.float32({scale}))")
    product = stage("total", tokens, "A[i, r] * B[r, j]", (64,))
    product += stage("Y", tokens, f"total[i, j] * T.float32({scale})")
    softmax = stage("raised", scores, f"T.exp(A[i, j] * T.float32({scale}))")
    softmax += stage("total", (32, 1), "raised[i, r]", (32,)) + stage("Y", scores, "raised[i, j] / total[i, 0]")
    mix = stage("total", tokens, "A[i, r] * B[r, j]", (32,))
    mix += stage("Y", tokens, f"total[i, j] * T.float32({scale}) + C[i, j]")
    return Layer(
        {f"w{name}": (64, 64) for name in "qkv"},
        [
            Call("norm", ["x"], tokens, norm),
            *(Call(name, ["norm", f"w{name}"], tokens, product) for name in "qkv"),
            Call("scores", ["q", "k"], scores, stage("Y", scores, "A[i, r] * B[j, r]", (64,))),
            Call("softmax", ["scores"], scores, softmax),
            Call("mix", ["softmax", "v", "x"], tokens, mix),
        ],
    )


def stack(make: Callable[[float], Layer], depth: int, is_distinct: bool) -> tuple[str, dict[str, Shape]]:
    """The module's text, and the shapes of its weights.

    Distinct layers have TIR functions of their own with another constant, so each is the same amount of new work.
    """
    functions: dict[str, str] = {}
    weights: dict[str, Shape] = {}
    lines = []
    shape = make(0).calls[-1].shape
    last = "image"
    for n in range(depth):
        variant = n if is_distinct else 0
        layer = make(0.1 + variant / 65536)
        weights |= {f"{name}_{n}": extents for name, extents in layer.weights.items()}
        shapes = {"x": shape} | layer.weights | {call.name: call.shape for call in layer.calls}
        for call in layer.calls:
            formals = {**dict(zip("ABC", map(shapes.get, call.arguments), strict=False)), "Y": call.shape}
            params = ", ".join(f'{name}: T.Buffer({extents}, "float32")' for name, extents in formals.items())
            function = f"{call.name}{variant}"
            functions[function] = f"    @T.prim_func(private=True)\n    def {function}({params}):\n{call.body}\n"
            actuals = "".join(f"{last}, " if name == "x" else f"{name}_{n}, " for name in call.arguments)
            result = f'R.Tensor({call.shape}, dtype="float32")'
            lines.append(f"        {call.name}_{n} = R.call_tir(cls.{function}, ({actuals}), out_ty={result})\n")
        last = f"{layer.calls[-1].name}_{n}"
    inputs = {"image": shape} | weights
    params = ", ".join(f'{name}: R.Tensor({extents}, dtype="float32")' for name, extents in inputs.items())
    head = f'    @R.function\n    def main({params}):\n        R.func_attr({{"num_input": 1}})\n        cls = Module\n'
    text = f"@I.ir_module\nclass Module:\n{''.join(functions.values())}{head}{''.join(lines)}        return {last}\n"
    return text, weights
