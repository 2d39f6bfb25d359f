import numpy as np
import pytest

from metricloc.matching import verify
from metricloc.matching.flow import flow
from metricloc.matching.twins import Twins, around
from metricloc.matching.units import pack, unit

GRID = 9, 14


@pytest.fixture
def wall():
    """Synthetic patches of a wall that is wider than a picture."""
    return unit(np.random.default_rng(0).standard_normal((9, 30, 96), np.float32))


def picture(wall, left):
    return wall[:, left : left + 14].reshape(-1, 96)


def twins_of(query, places):
    return Twins(query, pack(np.stack(places)), GRID)


def votes(query, places):
    return verify.votes(twins_of(query, places), np.ones(len(places), bool))


def test_twins_are_the_nearest_neighbours_once_each_picture_is_centred(wall):
    query, places = picture(wall, 0), [picture(wall, 3), picture(wall, 16)]
    twins, near = twins_of(query, places), around(*GRID)
    for at, place in enumerate(places):
        table, best = (query - query.mean(0)) @ (place - place.mean(0)).T, twins.best[at]
        assert twins.likeness[at] == pytest.approx(table.max(axis=1), abs=0.01)
        assert table[np.arange(len(query)), best] == pytest.approx(twins.likeness[at], abs=0.01)
        assert twins.beside(near)[at] == pytest.approx(table[near, near[best]], abs=0.01)


def test_the_same_weather_earns_no_votes(wall):
    query, other, fog = picture(wall, 0), picture(wall, 16), wall[0, 15]
    places = [picture(wall, 4), unit(other + fog), *[other] * 20]
    right, foggy, *_ = votes(unit(query + fog), places)
    assert foggy < right / 50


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
    (motion,) = flow(twins_of(picture(wall, 4), [picture(wall, 0)]))
    assert motion == pytest.approx([4 / 14, 0, 0, 0, 0, 0], abs=0.01)


def test_flow_sees_a_shift_of_less_than_a_patch(wall):
    between = unit(0.6 * picture(wall, 0) + 0.4 * picture(wall, 1))
    (motion,) = flow(twins_of(between, [picture(wall, 0)]))
    assert 0.1 / 14 < motion[0] < 0.5 / 14
