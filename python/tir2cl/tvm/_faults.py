"""Recognising the lowered functions for which TVM's own OpenCL is known to be wrong. docs/tvm.md lists the faults."""

import re

from . import _release
from ._release import Node

_MISSING_MATHS = re.compile(r"\bT\.(tan|a(?:sin|cos|tan)h?|atan2|log1p|hypot|nextafter|copysign|ldexp)\(")
_STORE_TO_ONE_ELEMENT = re.compile(r"(?m)^\s*\w+\[T\.Broadcast\(.*\)\] = (?!T\.Broadcast\([^\[]*$)")
# Where the KV cache merges two attention states, all work-items of a row read its `S`, and then all replace it.
_RACING_STORE = re.compile(r"(?ms)(\bS_other\b.*^)( +)(S(?:_\d+)?\[[^\n]*\] = T\.log2\()")


def mended(text: str) -> str:
    """The text of any form, with the barrier that TVM's own lacks."""
    return _RACING_STORE.sub(r'\1\2T.tvm_storage_sync("shared")\n\2\3', text)


def merges_lanes(text: str) -> bool:
    """Whether a vector is stored to one element, as in `total[T.Broadcast(0, 4)] = ...`. The text itself is wrong."""
    return _STORE_TO_ONE_ELEMENT.search(text) is not None


def _stores_scalar_texel(function: Node) -> bool:
    stores = (call for call in _release.calls_in(function.body) if _release.callee_of(call).endswith("texture2d_store"))
    return any(_release.lanes_of(store.args[-1]) == 1 for store in stores)


def find(function: Node, text: str) -> str | None:
    """The fault as a clause about TVM's kernel, or None. `text` is the function's."""
    if merges_lanes(text):
        return "it stores the lanes of a vector to one element"
    if _RACING_STORE.search(text):
        return "it overwrites `S` while other work-items may still read it"
    if '"shared.dyn"' in text:
        return "it keeps `shared.dyn` memory private to each work-item"
    if found := _MISSING_MATHS.search(text):
        return f"it calls `{found[1]}` by a name that OpenCL lacks"
    if "global.texture" not in text:
        return None
    if _release.POOLS_IMAGES:
        return "it may read outside its weights or its textures"
    if "texture2d_" not in text:
        return "it takes a texture as a buffer"
    return "it writes one value to all channels of a texel" if _stores_scalar_texel(function) else None
