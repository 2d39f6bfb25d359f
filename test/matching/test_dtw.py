import numpy as np
import pytest

from metricloc.matching import dtw
from metricloc.matching.units import unit


def plain_dtw(cost):
    """The mean cost and the cells of the best path, one cell at a time."""
    n, m = cost.shape
    best = {}
    for i in range(n):
        for j in range(m):
            ways = [best[c] for c in ((i - 1, j - 1), (i - 1, j), (i, j - 1)) if c in best]
            if min(i, j) == 0 and max(i, j) <= dtw.SLACK:
                ways.append((0.0, []))
            total, cells = min(ways)
            best[i, j] = total + cost[i, j], [*cells, (i, j)]
    gaps = {(i, j): (n - 1 - i, m - 1 - j) for i, j in best}
    ends = [best[cell] for cell, gap in gaps.items() if min(gap) == 0 and max(gap) <= dtw.SLACK]
    return min((total / len(cells), cells) for total, cells in ends)


@pytest.mark.parametrize("shape", [(7, 7), (4, 9), (9, 4), (1, 5), (5, 1), (1, 1)])
def test_distances_and_paths_are_those_of_a_plain_loop(shape):
    costs = np.random.default_rng(0).random((5, 8, *shape), np.float32)
    distances, paths = dtw.align(costs), dtw.paths(costs)
    for pair in np.ndindex(5, 8):
        distance, cells = plain_dtw(costs[pair])
        assert distances[pair] == pytest.approx(distance, abs=1e-5)
        assert list(map(tuple, np.argwhere(paths[pair]))) == cells


def test_costs_are_euclidean():
    strips = unit(np.random.default_rng(0).standard_normal((4, 7, 16), np.float32))
    expected = np.linalg.norm(strips[0, :, None] - strips[:, None], axis=-1)
    np.testing.assert_allclose(dtw.costs(strips[0], strips), expected, atol=1e-3)


def test_a_turned_camera_aligns_and_a_mirror_does_not():
    wall = np.eye(9, dtype=np.float32)
    costs = dtw.costs(wall[:7], np.stack([wall[:7], wall[2:], wall[6::-1]]))
    same, turned, mirrored = dtw.align(costs)
    assert same == turned == 0 and mirrored > 1
    assert np.array_equal(dtw.paths(costs)[1], np.eye(7, k=-2))
