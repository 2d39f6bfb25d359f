from math import exp, log

import pytest
import torch
from metricloc_training.batch import Batch
from metricloc_training.network import Network
from metricloc_training.objective import Objective

ROOT_2, ROOT_3 = 2**0.5, 3**0.5
MINED = Batch(torch.arange(4), torch.tensor([[0, 1]]), torch.tensor([[0, 1, 2], [0, 1, 3]]))
UNSHARED = {"batch_negatives": 0, "patch_weight": 0}
STILL = {"scale": 0, "shift": 0}


@pytest.fixture
def terms(line, circle, tiny_weights, tiny_recipe):
    """The loss of four images: a query, its positive, and two images of a place `gap` away."""

    def compute(batch, angles, strip_angles=(0, 0, 0, 0), gap=100, **changes):
        recipe = tiny_recipe(**changes)
        objective = Objective(
            Network(tiny_weights, recipe), line([0, 1, gap, gap], [0, 1] * 2), recipe
        )
        tokens = torch.nn.functional.pad(3 * circle(*angles).float(), (0, 190))
        strips = circle(*strip_angles)[:, None].repeat(1, 7, 1)
        found = objective(batch, lambda: (tokens, strips, torch.stack([tokens, -tokens], 1)))
        return {name: value.item() for name, value in found.items()}

    return compute


def test_the_joint_loss_on_paper(terms):
    # d_g: 1.41 to the positive, 1 and 2 to the negatives. d_l: 1.73 against 1 and 1.41.
    found = terms(MINED, (0, 90, 60, 180), (0, 120, 60, 90), tuples=UNSHARED)
    expected = {"global": (ROOT_2 + 0.1 - 1) / 2, "local": (ROOT_3 - 1 + ROOT_3 - ROOT_2) / 2}
    assert found == pytest.approx(expected, abs=1e-5)


def test_the_patch_term_joins_with_its_weight(terms):
    # Twins have a cosine of 1 within the pair, and of 0 to both negatives.
    settings = {"patch_weight": 0.25, "patch_temperature": 0.5}
    found = terms(MINED, (0, 0, 90, 90), tuples=settings)
    assert found["patches"] == pytest.approx(0.25 * 2 * log(1 + 2 * exp(-2)), abs=1e-5)


def test_the_baseline_has_the_global_loss_alone(terms):
    found = terms(MINED, (0, 90, 60, 90), (0, 120, 60, 90), tuples=UNSHARED | {"local": False})
    assert found == pytest.approx({"global": (ROOT_2 + 0.1 - 1) + 0.1}, abs=1e-5)


def test_pseudo_embeddings_and_weights_reach_the_global_loss_only(terms):
    given = MINED, (0, 90, 60, 180), (0, 120, 60, 90)
    plain = terms(*given, tuples=UNSHARED)
    assert terms(*given, tuples=UNSHARED, dense_sampling=STILL) == pytest.approx(plain, abs=1e-5)
    for method in ({"dense_sampling": {"scale": 0.5, "shift": 0.5}}, {"learners": {"spread": 1}}):
        torch.manual_seed(0)
        found = terms(*given, tuples=UNSHARED, **method)
        assert found["local"] == plain["local"]
        assert abs(found["global"] - plain["global"]) > 1e-4


def test_learners_alone_average_their_triplets(terms):
    # Each image has its positive at 2 and both negatives at 1.41.
    found = terms(
        Batch(torch.arange(4)), (0, 180, 90, 270), tuples=False, learners={"spread": 1e-6}
    )
    assert found == pytest.approx({"global": 2 + 0.1 - ROOT_2}, abs=1e-4)


def test_dense_sampling_alone_mines_real_and_pseudo_embeddings(terms):
    found = terms(Batch(torch.arange(4)), (0, 180, 90, 270), tuples=False, dense_sampling=STILL)
    assert found == pytest.approx({"global": 2 + 0.1 - ROOT_2}, abs=1e-4)


@pytest.mark.parametrize("method", ["learners", "dense_sampling"])
def test_a_neighbouring_cell_is_no_negative(terms, method):
    found = terms(Batch(torch.arange(4)), (0, 180, 90, 270), gap=20, tuples=False, **{method: True})
    assert found == {"global": 0}
