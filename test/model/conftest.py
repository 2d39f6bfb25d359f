import cv2
import numpy as np
import pytest

from metricloc.model.encoder import prepare
from metricloc.model.weights import load_model


@pytest.fixture(scope="session")
def tiny():
    return load_model("deit_tiny")


@pytest.fixture(scope="session")
def pictures(photos):
    """Makes a batch of three synthetic streets for a model."""
    images = [cv2.imread(str(photos.noon / f"{n}.jpg"))[..., ::-1].copy() for n in (1, 4, 8)]
    return lambda model: np.stack([prepare(image, model.spec) for image in images])
