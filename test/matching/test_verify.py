import numpy as np
import pytest

from metricloc.matching import verify
from metricloc.matching.units import pack, unit

GRID = 9, 14


@pytest.fixture
def wall():
    """Synthetic patches of a wall that is wider than a picture."""
    return unit(np.random.default_rng(0).standard_normal((9, 30, 96), np.float32))


def picture(wall, left):
    return wall[:, left : left + 14].reshape(-1, 96)


def votes(query, places):
    pairs = verify.Pairs.of(verify.compare(query, pack(np.stack(places))))
    return verify.votes(pairs, np.ones(len(places), bool), GRID)


def test_pairs_are_the_nearest_neighbours(wall):
    query, places = picture(wall, 0), np.stack([picture(wall, 3), picture(wall, 16)])
    pairs = verify.Pairs.of(verify.compare(query, pack(places)))
    for place, twins, cosines in zip(places, pairs.twins, pairs.cosines, strict=True):
        table = query @ place.T
        assert cosines == pytest.approx(table.max(axis=1), abs=0.01)
        assert table[np.arange(len(query)), twins] == pytest.approx(cosines, abs=0.01)


def test_only_patches_that_move_alike_vote(wall):
    query = picture(wall, 0)
    shuffled = np.random.default_rng(1).permutation(query)
    places = [query, picture(wall, 4), shuffled, *[picture(wall, 16)] * 20]
    same, shifted, jumbled, other, *_ = votes(query, places)
    assert same > shifted > same * 10 / 14  # it shares 10 columns, and the shift earns a bonus
    assert jumbled < same / 4
    assert other < same / 100


def test_a_patch_that_every_place_has_counts_for_little(wall):
    query, other = picture(wall, 0), picture(wall, 16)
    assert votes(query, [query] * 24).max() < votes(query, [query, *[other] * 23]).max() / 5


def test_flow_is_the_shift_whatever_the_patches_without_a_twin_do(wall):
    (flow,) = verify.flow(picture(wall, 4), pack(picture(wall, 0)[None]), GRID)
    assert flow == pytest.approx([4 / 14, 0, 0, 0, 0, 0], abs=0.01)


def test_flow_sees_a_shift_of_less_than_a_patch(wall):
    between = unit(0.6 * picture(wall, 0) + 0.4 * picture(wall, 1))
    (flow,) = verify.flow(between, pack(picture(wall, 0)[None]), GRID)
    assert 0.1 / 14 < flow[0] < 0.5 / 14
