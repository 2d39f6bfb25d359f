from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

from metricloc import __version__

ROOT = Path(__file__).parents[2]


def requirements(name, **machine):
    lines = (ROOT / "requirements" / f"{name}.txt").read_text().splitlines()
    parsed = [Requirement(line) for line in lines if line and not line.startswith("#")]
    machine = {"sys_platform": "linux", **machine}
    return [each for each in parsed if not each.marker or each.marker.evaluate(machine)]


def test_colcon_and_pip_state_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == __version__


@pytest.mark.parametrize(("python", "allowed"), [("3.10", False), ("3.12", False), ("3.14", True)])
def test_numpy_2_stays_off_the_distributions_that_are_built_on_numpy_1(python, allowed):
    bounds = [r for r in requirements("runtime", python_version=python) if r.name == "numpy"]
    assert allowed or all("1.26.4" in bound.specifier for bound in bounds)
    assert all("2.2.0" in bound.specifier for bound in bounds) == allowed


@pytest.mark.parametrize(
    ("kernel", "wanted"),
    [("5.15.148-tegra", False), ("6.8.12-tegra", False), ("6.8.0-51-generic", True)],
)
def test_the_cpu_onnx_runtime_stays_off_a_jetson(kernel, wanted):
    names = {requirement.name for requirement in requirements("runtime", platform_release=kernel)}
    assert ("onnxruntime" in names) == wanted


@pytest.mark.parametrize("name", ["runtime", "train", "cluster", "dev", "ros-wheels"])
def test_every_requirement_is_pinned_within_its_bounds(name):
    def key(requirement):
        return requirement.name.lower().replace("_", "-").replace(".", "-")

    pins = {key(pin): next(iter(pin.specifier)).version for pin in requirements("pins")}
    for requirement in requirements(name):
        assert pins[key(requirement)] in requirement.specifier, "run `make pins`"
