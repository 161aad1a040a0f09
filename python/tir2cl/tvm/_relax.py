"""Bringing a Relax module to the form that the front end reads."""

from tvm import relax

from ._release import Node


def legalized(module: Node) -> Node:
    """With Relax's operators turned into fused, unscheduled TIR. A module that has none stays as it is."""
    if not any(isinstance(function, relax.Function) for function in module.functions.values()):
        return module
    transform = relax.transform
    legal = transform.LegalizeOps()(transform.DecomposeOpsForInference()(module))
    if len(legal.functions) == len(module.functions):
        return module
    for step in transform.AnnotateTIROpPattern, transform.FuseOps, transform.FuseTIR:
        legal = step()(legal)
    return legal
