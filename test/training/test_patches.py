from math import exp, log

import pytest
import torch
from metricloc_training.methods.patches import patch_loss, twin_cosines

PAIR = torch.tensor([[0, 1]])
APART = torch.tensor([[0, 0, 1, 0], [0, 0, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0]]).bool()


def test_twin_cosines_on_paper(circle):
    patches = circle(0, 0, 0, 180, 180, 180).view(3, 2, 2)
    expected = torch.tensor([[1, 1, -1], [0, 1, 0], [-1, 1, 1]]).double()
    torch.testing.assert_close(twin_cosines(patches), expected)
    with_a_common_part = torch.nn.functional.pad(patches, (0, 1), value=5)
    torch.testing.assert_close(twin_cosines(with_a_common_part), expected)


def test_the_loss_on_paper(circle):
    # The pair's twins are 60 degrees apart, and the negative's 90 and 30 from theirs. The last
    # image equals the first, but is a neighbour, and so no rival.
    patches = circle(0, 180, 240, 60, 90, 270, 0, 180).view(4, 2, 2)
    expected = log(1 + exp((0 - 0.5) / 0.5)) + log(1 + exp((3**0.5 / 2 - 0.5) / 0.5))
    assert patch_loss(patches, PAIR, APART, 0.5).item() == pytest.approx(expected)


def test_the_gradient_is_the_numerical_one():
    torch.manual_seed(0)
    patches = torch.randn(4, 3, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda given: patch_loss(given, PAIR, APART, 0.5), patches)
