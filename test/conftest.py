import os
from types import SimpleNamespace

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


@pytest.fixture(scope="session")
def data():
    """The folder of real images with ground truth, which is not part of the repository."""
    from benchmarks.trials import DATA

    if not DATA.is_dir():
        pytest.skip(f"no real images at {DATA}")
    return DATA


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


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Synthetic folders `noon` and `dusk`, each with poses.csv, and `map`, the map of `noon`.

    In both, 1.jpg to 8.jpg stand at x = 4, 7, ... 25 m. Tests that change them work on a copy.
    """
    import cv2

    from metricloc import Pose, build_map
    from metricloc.demo.camera import DUSK, NOON, Camera
    from metricloc.demo.site import build_site

    root = tmp_path_factory.mktemp("photos")
    for name, light, y in (("noon", NOON, 0.0), ("dusk", DUSK, 0.3)):
        (root / name).mkdir()
        camera, lines = Camera(build_site(), light), ["image,x,y,yaw"]
        for number in range(1, 9):
            picture = camera.render(Pose((1.0 + 3 * number, y, 1.3)))
            cv2.imwrite(str(root / name / f"{number}.jpg"), picture[..., ::-1])
            lines.append(f"{number}.jpg,{1 + 3 * number},{y},0")
        (root / name / "poses.csv").write_text("\n".join(lines) + "\n")
    build_map([root / "noon"], root / "map")
    return SimpleNamespace(noon=root / "noon", dusk=root / "dusk", map=root / "map")


@pytest.fixture
def cli(capfd):
    """Runs the command line in this process, and gives its `code`, `out` and `err`."""
    from metricloc.cli.main import main

    def run(*arguments):
        try:
            code = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capfd.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run
