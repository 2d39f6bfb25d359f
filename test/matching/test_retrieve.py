import numpy as np
import pytest

from metricloc.matching.retrieve import EXACT_PLACES, Codes, Index
from metricloc.matching.units import pack, unit, unpack


def descriptors(count, dimensions):
    """Synthetic: a route along which each place resembles the last."""
    noise = np.random.default_rng(0).standard_normal((count + 2, dimensions), np.float32)
    return pack(noise[2:] + noise[1:-1] + noise[:-2])


def queries(stored):
    """Each is only a little like its place."""
    places = unpack(stored[:: max(1, len(stored) // 100)])
    return unit(places + 2 * unit(np.random.default_rng(1).standard_normal(places.shape, "f")))


@pytest.mark.parametrize(
    ("count", "dimensions"), [(1, 1), (30, 30), (2 * EXACT_PLACES, 128), (EXACT_PLACES + 1, 61)]
)
def test_the_index_finds_what_exact_search_does(count, dimensions):
    stored = descriptors(count, dimensions)
    index, hits = Index(stored), []
    for query in queries(stored):
        exact = unpack(stored) @ query
        rows, cosines = index.search(query, 50)
        assert len(set(rows)) == min(count, 50) and np.all(np.diff(cosines) <= 0)
        np.testing.assert_allclose(cosines, exact[rows], atol=1e-5)
        hits.append(rows[0] == exact.argmax())
    assert np.mean(hits) >= 0.99


def test_codes_of_other_descriptors_are_not_used():
    stored = descriptors(EXACT_PLACES + 9, 32)
    index = Index(stored, Codes.fit(stored[9:]))
    assert index.search(unpack(stored[-1]), 1)[0] == [len(stored) - 1]


def test_a_query_of_nans_finds_no_row_that_is_not_one():
    rows, _ = Index(descriptors(30, 8)).search(np.full(8, np.nan, np.float32), 5)
    assert not len(rows)


def test_packing_keeps_directions_and_survives_zeros():
    vectors = unit(np.random.default_rng(0).standard_normal((100, 96), np.float32))
    assert np.sum(unpack(pack(1e-6 * vectors)) * vectors, axis=1).min() > 0.9999
    assert not unpack(pack(np.zeros((1, 96), np.float32))).any()
