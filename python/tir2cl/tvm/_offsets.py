"""Tensors that are views into larger ones.

Our kernels take each tensor to start where its memory does. For a parameter that TVM declares with an `elem_offset`,
the host passes the offset too, and the kernel starts by moving its pointer:

    __kernel void f(__global const int* table, long tir2cl_offset_0) {
      table = (__global const int*)((__global const char*)table + tir2cl_offset_0);
"""

import re

from ._errors import PutBackError
from ._instrument import DEFINITION

TENSOR_ALIGNMENT = 64
"""In bytes: what TVM promises of a tensor that has no offset, and so what our wide reads may rely on."""

_POINTER = re.compile(r"\s*((?P<space>__global(?: const)?) (?P<element>\w+)\s*\*)\s*(?:restrict )?(?P<name>\w+)\s*")


def add_offsets(source: str, positions: list[int]) -> tuple[str, list[bool]]:
    """Gives the kernel a last argument, in bytes, for the pointer at each position.

    Also says for each whether any offset will do, since the kernel only takes single elements from it.
    """
    found = DEFINITION.search(source)
    params = found[2].split(",") if found else []
    pointers = [match for at in positions if at < len(params) and (match := _POINTER.fullmatch(params[at]))]
    if not found or len(pointers) < len(positions):
        raise PutBackError("TVM passes an offset with a tensor, and the kernel has no `__global` pointer to add it to")
    body = source[found.end() :]
    more = "".join(f", long tir2cl_offset_{i}" for i in range(len(pointers)))
    moves = "".join(
        f"\n  {each['name']} = ({each[1]})(({each['space']} char*){each['name']} + tir2cl_offset_{i});"
        for i, each in enumerate(pointers)
    )
    is_scalar = [
        not each["element"][-1].isdigit() and not re.search(rf"(?<![\w.]){each['name']}\b(?!\[)", body)
        for each in pointers
    ]
    return f"{source[: found.end(2)]}{more}) {{{moves}{body}", is_scalar
