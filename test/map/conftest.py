import shutil

import pytest
from map.drives import drive, small_model

from metricloc import build_map
from metricloc.model.encoder import Encoder


@pytest.fixture(scope="session")
def model():
    return small_model()


@pytest.fixture(scope="session")
def first_map(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("first") / "map"
    build_map(drive("first", range(10)), path, model=model)
    return path


@pytest.fixture
def path(first_map, tmp_path):
    """A test's own map of the recording `first`, which has the scenes 0 to 9."""
    return shutil.copytree(first_map, tmp_path / "map")


@pytest.fixture
def encoded(monkeypatch):
    """The size of each batch that the real encoder is given."""
    sizes, encode = [], Encoder.encode

    def counting(encoder, pictures):
        sizes.append(len(pictures))
        return encode(encoder, pictures)

    monkeypatch.setattr(Encoder, "encode", counting)
    return sizes
