import cv2
import numpy as np
import pytest

from metricloc.geometry import Pose
from metricloc.model.weights import load_model
from metricloc.sources.frame import Frame

pytest.importorskip("torch", reason="training needs the `train` extra")


def _picture(place, visit):
    """Synthetic: the place's own coloured blocks, under the visit's own noise."""
    blocks = np.random.default_rng(place).integers(0, 200, (6, 8, 3))
    noise = np.random.default_rng([place, visit]).integers(0, 56, (6, 8, 3))
    return (blocks + noise).astype(np.uint8).repeat(8, 0).repeat(8, 1)


@pytest.fixture(scope="session")
def picture():
    return _picture


@pytest.fixture(scope="session")
def line():
    """Makes a scene of images along the x axis, with radii of 10 and 25 m."""
    from metricloc_training.data.scene import Scene

    def make(xs, passes, yaws=None):
        poses = [Pose.planar(x, 0, yaw) for x, yaw in zip(xs, yaws or [0] * len(xs), strict=True)]
        frames = [
            Frame(str(i), lambda _, x=x, visit=visit: _picture(round(x / 30), visit))
            for i, (x, visit) in enumerate(zip(xs, passes, strict=True))
        ]
        return Scene.of(frames, poses, passes, (10.0, 25.0))

    return make


@pytest.fixture(scope="session")
def tiny_weights():
    return load_model("deit_tiny")


@pytest.fixture(scope="session")
def tiny_recipe():
    """Makes recipes whose steps take milliseconds."""
    from metricloc_training.recipe import load_recipe

    base = {"backbone": "deit_tiny", "depth": 2, "trained_blocks": 1, "batch": 8}
    base |= {"epochs": 2, "epoch_steps": 2, "device": "cpu", "precision": "fp32"}
    return lambda **changes: load_recipe(None, **base | changes)


@pytest.fixture(scope="session")
def make_trainer(line, tiny_weights, tiny_recipe):
    """Makes a trainer on six places that are each seen twice."""
    import torch
    from metricloc_training.hardware import Hardware
    from metricloc_training.network import Network
    from metricloc_training.tokens import Tokens
    from metricloc_training.trainer import Trainer

    def make(cache=None, **changes):
        recipe = tiny_recipe(**changes)
        scene = line([*range(0, 180, 30)] * 2, [0] * 6 + [1] * 6)
        torch.manual_seed(0)
        hardware = Hardware(torch.device("cpu"), recipe.precision)
        return Trainer(Tokens(scene, Network(tiny_weights, recipe), hardware, cache), recipe)

    return make


@pytest.fixture(scope="session")
def circle():
    """Makes unit vectors in the plane from degrees. 60 degrees apart is a distance of 1."""
    import torch

    def make(*degrees):
        angles = torch.tensor(degrees, dtype=torch.float64).deg2rad()
        return torch.stack([angles.cos(), angles.sin()], -1)

    return make


@pytest.fixture(scope="session")
def posed_folder():
    """Writes one pass along the x axis. Its folder's name seeds the noise."""

    def write(folder, xs, frame="map"):
        folder.mkdir(parents=True)
        for number in range(len(xs)):
            cv2.imwrite(str(folder / f"{number}.png"), _picture(number, ord(folder.name[0])))
        rows = (f"{number}.png,{x},0,0,{frame}\n" for number, x in enumerate(xs))
        (folder / "poses.csv").write_text("image,x,y,yaw,frame_id\n" + "".join(rows))
        return folder

    return write
