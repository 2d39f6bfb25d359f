import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


@pytest.fixture(scope="session")
def data():
    """The folder of real images with ground truth, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"no real images at {folder}")
    return folder


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Synthetic bags at 5 Hz: `map_bag` has 36 frames of a street, and `query_bag` has 60.

    Query frames 0 to 32 follow the mapped street; from frame 43 on they are in an unmapped wood.
    """
    from metricloc.demo.record import record_demo

    return record_demo(tmp_path_factory.mktemp("site"), short=True)


@pytest.fixture(scope="session")
def site_map(site, tmp_path_factory):
    """The path of the map of `site.map_bag`. Tests that change it work on a copy."""
    from metricloc import build_map

    path = tmp_path_factory.mktemp("site_map") / "map"
    build_map([site.map_bag], path)
    return path
