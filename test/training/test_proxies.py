import math

import pytest
import torch
from metricloc_training.methods.proxies import StructuredProxies, structure
from metricloc_training.recipe import Proxies


def test_the_three_terms_on_paper():
    # On a line. Class 0 has samples 0, 2, 9 and proxies 1.5, 5; class 1 has 20 and 21, 24.
    proxies = torch.tensor([[1.5, 5], [21, 24]])[..., None]
    samples, classes = torch.tensor([0.0, 2, 9, 20])[:, None], torch.tensor([0, 0, 0, 1])
    terms = structure(proxies, samples, classes, torch.tensor([[2, 2], [1, -1]]))
    authenticity, representativeness, discriminativeness = (term.tolist() for term in terms)
    assert authenticity == pytest.approx([(0.5 + 3) / 2, (1 + 4) / 2])
    assert representativeness == pytest.approx([(1.5 + 0.5 + 4) / 3, 1])
    assert discriminativeness == pytest.approx([-(19.5 + 16) / 2, -16 / 2])


def test_their_gradient_is_the_numerical_one():
    torch.manual_seed(0)
    proxies = torch.randn(2, 2, 3, dtype=torch.float64, requires_grad=True)
    given = torch.randn(6, 3).double(), torch.arange(6) % 2, torch.tensor([[2, 3], [0, 1]])
    assert torch.autograd.gradcheck(lambda p: structure(p, *given), proxies)


def solved(scene, samples, seed=0, **settings):
    torch.manual_seed(seed)
    proxies = StructuredProxies(scene, 2, Proxies(**settings))
    proxies.solve(samples.float())
    return proxies


@pytest.mark.parametrize("seed", range(3))
def test_a_proxy_is_a_real_image_in_the_middle_of_its_class(line, circle, seed):
    samples = circle(0, 10, 20, 170, 180, 190)
    scene = line([0, 0, 0, 100, 100, 100], [0, 1, 2] * 2)
    proxies = solved(scene, samples, seed, per_class=1, representativeness=5, discriminativeness=0)
    assert proxies.images.tolist() == [[1], [4]]
    torch.testing.assert_close(proxies.vectors[:, 0], samples[[1, 4]].float())


@pytest.mark.parametrize(("gap", "chosen"), [(100, [[0], [5]]), (30, [[1], [4]])])
def test_distant_classes_keep_apart_and_neighbours_need_not(line, circle, gap, chosen):
    scene = line([0, 0, 0, gap, gap, gap], [0, 1, 2] * 2)
    settings = {"per_class": 1, "representativeness": 5, "discriminativeness": 20}
    assert solved(scene, circle(0, 10, 20, 40, 50, 60), **settings).images.tolist() == chosen


def test_the_loss_on_paper_spares_the_neighbouring_cell(line, circle):
    scene = line([0, 0, 20, 20, 100, 100, 200, 200], [0, 1] * 4)
    proxies = StructuredProxies(scene, 2, Proxies(per_class=1, temperature=0.5))
    proxies.images = torch.tensor([[1], [2], [4], [6]])
    proxies.vectors = circle(60, 0, 90, 180)[:, None]
    # Cosines of 0.5 to its own proxy, and 0 and -1 to the distant ones, over the temperature.
    expected = -math.log(math.exp(1) / (math.exp(1) + math.exp(0) + math.exp(-2)))
    assert proxies.loss(circle(0), torch.tensor([0])) == pytest.approx(expected)
    embedding = circle(0).requires_grad_()
    assert torch.autograd.gradcheck(lambda e: proxies.loss(e, torch.tensor([0])), embedding)
