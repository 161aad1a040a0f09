import itertools

import pytest

NUMBERS = itertools.count()


@pytest.fixture(autouse=True, scope="package")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIR2CL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def opencl():
    """TVM's OpenCL runtime, as `stand_in` has it."""
    from tir2cl.tvm import stand_in

    stand_in.install()
    return stand_in


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "dump"


@pytest.fixture
def ship(tmp_path, opencl):
    """Exports a module of TVM's and loads it again, as a phone would."""

    def export_and_load(module):
        path = str(tmp_path / f"library{next(NUMBERS)}.so")
        module.export_library(path)
        opencl.launches.clear()
        return opencl.tvm.runtime.load_module(path)

    return export_and_load
