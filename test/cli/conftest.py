import shutil

import pytest


@pytest.fixture
def refused(cli):
    """Checks that a command fails with one line and prints no result, and gives that line."""

    def run(*arguments):
        result = cli(*arguments)
        assert result.code != 0
        assert result.out == ""
        assert len(result.err.splitlines()) == 1, result.err
        return result.err

    return run


@pytest.fixture
def own_map(photos, tmp_path):
    return shutil.copytree(photos.map, tmp_path / "own.map")
