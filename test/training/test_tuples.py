import numpy as np
import pytest
import torch
from metricloc_training.methods.tuples import TupleMiner, batch_triplets, local_distance, local_loss
from metricloc_training.network import gem
from metricloc_training.recipe import Tuples
from torch.nn.functional import normalize

from metricloc.matching import dtw


def random_strips(*shape):
    torch.manual_seed(0)
    return normalize(torch.randn(*shape, 7, 5, dtype=torch.float64), dim=-1)


def uniform(vectors):
    """Strips that are all alike, so that d_l is the vectors' own distance."""
    return vectors[:, None].repeat(1, 7, 1)


def test_gem_on_paper():
    # The cubes' means are (1 + 8 + 27 + 216) / 4 = 63 and 8; a negative counts as nothing.
    patches = torch.tensor([[1.0, 2, -5], [2, 2, -5], [3, 2, -5], [6, 2, -5]])
    expected = torch.tensor([63 ** (1 / 3), 2, 0])
    torch.testing.assert_close(gem(patches, 3), expected / expected.norm())


def test_local_distance_is_the_mean_along_the_path(circle):
    assert local_distance(*uniform(circle(0, 60))) == pytest.approx(1)
    panorama = circle(*range(0, 320, 40))
    assert local_distance(panorama[:7], panorama[1:]) == pytest.approx(0)  # turned by one strip
    assert local_distance(panorama[:7], panorama[:7].flip(0)) > 0.5


def test_local_distance_is_the_nodes():
    query, places = random_strips(21).split([1, 20])
    expected = dtw.align(dtw.costs(query[0].numpy(), places.numpy()))
    np.testing.assert_allclose(local_distance(query[0], places), expected, atol=1e-5)


def test_local_loss_has_no_margin(circle):
    strips = uniform(circle(0, 90, 60, 91))
    # sqrt(2) - 1 for the negative at 60 degrees, and nothing for the one just beyond the positive.
    assert local_loss(strips, torch.tensor([[0, 1, 2], [0, 1, 3]])) == pytest.approx(2**0.5 - 1)


def test_the_gradient_through_the_path_is_the_numerical_one():
    strips, triplets = random_strips(3).requires_grad_(), torch.tensor([[0, 1, 2], [0, 2, 1]])
    assert local_loss(strips, triplets) > 0
    assert torch.autograd.gradcheck(lambda s: local_loss(s, triplets), strips)


def test_equal_strips_have_a_finite_gradient():
    strips = random_strips(1).repeat(2, 1, 1).requires_grad_()
    local_distance(*strips).backward()
    assert strips.grad.isfinite().all()


@pytest.fixture
def miner(line, circle):
    """Image 0 is the query. 1 is its next frame, 2 to 4 may be positives, and 5 is neither."""
    scene = line([0, 1, 2, 4, 6, 20, 50, 100, 150, 200, 52], [0, 0] + [1] * 8 + [0])
    descriptors = circle(0, 0, 10, 60, 70, 1, 30, 64, 68, 20, 180)
    strips = uniform(circle(0, 0, 50, 20, 0, 0, 0, 0, 0, 0, 0))
    return lambda **settings: TupleMiner(scene, descriptors, strips, Tuples(**settings), 0.1)


def test_the_positive_is_the_best_by_dtw_of_the_best_by_global_distance(miner):
    assert miner(positives=2).positive(0) == 3
    assert miner(positives=3).positive(0) == 4
    assert miner(positives=3, local=False).positive(0) == 2


def test_negatives_are_the_nearest_within_the_margin(miner):
    # d_g(q, p*) + m is 1.1. 64 degrees is 1.06, so semi-hard, and 68 degrees is 1.12.
    assert miner(negatives=9).negatives(0, 3) == [9, 6, 7]
    assert miner(negatives=2).negatives(0, 3) == [9, 6]
    assert miner(negatives=9).negatives(0, 2) == []


def test_a_shared_negative_brings_its_own_positive(miner):
    alone = miner(positives=2, negatives=2, batch_negatives=0).batch([0, 1], 4)
    assert alone.images[alone.triplets].tolist() == [[0, 3, 9], [0, 3, 6]]
    assert len(alone.images) == 4
    shared = miner(positives=2, negatives=2, batch_negatives=1).batch([0], 4)
    assert shared.images[shared.pairs].tolist() == [[0, 3], [6, 10]]


def test_a_batch_offers_its_definite_negatives_to_both_images_of_a_pair(circle):
    apart = torch.tensor([[False, False, False, True, True]] * 5)
    found = batch_triplets(circle(0, 60, 1, -30, 90), torch.tensor([[0, 1]]), apart, 0.1, 5)
    assert found.tolist() == [[0, 1, 3], [1, 0, 4]]
