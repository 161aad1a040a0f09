"""`keep_launches`: kernels that TVM's own host code can launch, on TVM's own memory."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tir2cl
from programs import AXPY, blur, blurred, counting

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*`image`:tir2cl.TirWarning")


def run_on_pooled_image(module, folder):
    """Runs `blur` with its temporary replaced by a larger image that is full of NaN."""
    module.save(folder / "f.cl")
    plan = module.plan
    function = plan["functions"][0]
    image = function["temporaries"].pop()
    image["image"] = [extent + 3 for extent in image["image"]]
    image["shape"] = [*reversed(image["image"]), 4]
    function["params"].append(image | {"access": "read_write"})
    (folder / "f.plan.json").write_text(json.dumps(plan))
    out = np.zeros(60, np.float32)
    tir2cl.load(folder / "f.cl")(counting(60), out, np.full(image["shape"], np.nan, np.float32))
    return out


@pytest.mark.parametrize("is_array", [False, True])
@pytest.mark.parametrize("level", [0, 2])
def test_a_larger_poisoned_image_changes_nothing(tmp_path, is_array, level):
    module = tir2cl.compile(blur(is_array), keep_launches=True, level=level)
    assert_array_equal(run_on_pooled_image(module, tmp_path), blurred(counting(60)))
    launches = [
        (step["kernel"], step["args"], step["global"], step["local"]) for step in module.plan["functions"][0]["steps"]
    ]
    assert launches == [("blur_kernel", ["A", "image"], [15], [1]), ("blur_kernel_1", ["B", "image"], [15], [5])]


def test_without_it_the_kernels_need_an_image_of_their_own(tmp_path):
    module = tir2cl.compile(blur())
    assert_array_equal(module.function.run(counting(60))[0], blurred(counting(60)))
    assert np.isnan(run_on_pooled_image(module, tmp_path)).any()


def arguments(tir):
    with pytest.warns(tir2cl.TirWarning, match="this kernel takes scalars"):
        source = tir2cl.compile(tir, keep_launches=True).source
    (parameters,) = re.findall(r"__kernel [^(]*\(([^)]*)\)", source)
    return [parameter.split()[-1] for parameter in parameters.split(",")]


def test_pointers_come_before_scalars_and_each_sort_by_name():
    assert arguments(AXPY.replace("X", "p2").replace("Y", "p10")) == ["p10", "p2", "a", "n"]


def test_a_size_that_only_an_extent_uses_is_passed():
    exact = AXPY.replace("(n + 7) // 8", "n").replace("(n,)", "(n * 8,)").replace("b * 8 + t < n", "t < 8")
    assert arguments(exact) == ["X", "Y", "a", "n"]
