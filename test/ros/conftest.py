import os
import tempfile
from pathlib import Path

import pytest

# A domain of this run's own, so that the tests meet neither a robot nor each other.
os.environ["ROS_DOMAIN_ID"] = str(40 + os.getpid() % 60)
os.environ["ROS_LOG_DIR"] = str(Path(tempfile.gettempdir(), f"metricloc-test-logs-{os.getuid()}"))
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


@pytest.fixture(scope="session")
def ros():
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def new_robot(ros, tmp_path):
    """A robot in a namespace of its own, with no node running yet."""
    from ros.robot import Robot

    with Robot(tmp_path) as robot:
        yield robot


@pytest.fixture(scope="session")
def running(ros, site_map, tmp_path_factory):
    from ros.robot import Robot

    with Robot(tmp_path_factory.mktemp("vpr")) as robot:
        robot.start("vpr", map=site_map)
        robot.wait(lambda: robot.state() == "active")
        yield robot
        assert robot.interrupt() == 0
        assert "Traceback" not in robot.log()


@pytest.fixture
def robot(running):
    """A robot whose node, shared between tests, is active on `site_map` and has seen nothing."""
    running.start_afresh()
    yield running
    running.unplug()


@pytest.fixture(scope="session")
def drive(site):
    """The query drive's frames, with their true poses."""
    from metricloc import open_source

    return list(open_source(site.query_bag))
