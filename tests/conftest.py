import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")


def pytest_configure(config):
    # Workers would otherwise fight over the cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # A GPU would change the default profile and precision. xdist's workers inherit both values.
    os.environ.setdefault("VADBENCH_TEST_GPUS", os.environ.get("CUDA_VISIBLE_DEVICES", "0"))
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        items[:] = [item for item in items if "slow" not in item.keywords]


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["VADBENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data_root():
    """The real datasets. Without them a test skips, except in CI."""
    if "VADBENCH_DATA" in os.environ:
        return Path(os.environ["VADBENCH_DATA"]).resolve()
    if os.environ.get("VADBENCH_REQUIRE_DATA"):
        pytest.fail("VADBENCH_DATA is not set")
    pytest.skip("needs the real datasets: set VADBENCH_DATA")


@pytest.fixture
def gpu_environment():
    """For a new process that is to see the GPU; this one cannot."""
    if not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")
    return os.environ | {"CUDA_VISIBLE_DEVICES": os.environ["VADBENCH_TEST_GPUS"]}


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run a `vadbench` command in this process."""
    from vadbench.cli.main import main

    def invoke(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return invoke


@pytest.fixture(scope="session")
def tiny_dataset(tmp_path_factory):
    """Shared by all tests: do not change it."""
    from tests.support.tiny import write_dataset

    return write_dataset(tmp_path_factory.mktemp("data") / "street")


@pytest.fixture
def run_tiny(tiny_dataset, tmp_path):
    """`vadbench.run` at the smallest size, giving its one result."""
    import vadbench
    from tests.support.tiny import TINY

    def run(method="blur_memory", dataset=tiny_dataset, settings=None, **options):
        options = {"profile": "smoke", "out": tmp_path / "runs", "device": "cpu", **options}
        (result,) = vadbench.run(method, dataset, settings={**TINY, **(settings or {})}, **options)
        return result

    return run


@pytest.fixture
def forget_plugins():
    from vadbench.registry import catalog

    yield
    for entry in catalog.list_components():
        if not entry.module.startswith("vadbench."):
            del catalog._entries()[entry.kind, entry.name]
