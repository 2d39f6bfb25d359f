import torch
from metricloc_training.methods.dense_sampling import DenseSampler
from metricloc_training.recipe import DenseSampling
from torch.nn.functional import normalize


def sampler(dimensions, **settings):
    torch.manual_seed(0)
    return DenseSampler(2, dimensions, DenseSampling(**settings))


def test_counts_are_kept_per_class():
    dense = sampler(4, channels=2)
    dense.update(
        torch.tensor([[4.0, 3, 2, 1], [4, 1, 3, 2], [1, 2, 3, 4]]), torch.tensor([0, 0, 1])
    )
    assert dense.counts.tolist() == [[2, 1, 1, 0], [0, 0, 1, 1]]


def test_the_bank_drops_its_oldest_differences():
    dense = sampler(1, channels=1, bank=3)
    dense.update(torch.tensor([[1.0], [3], [50]]), torch.tensor([0, 0, 1]))
    assert dense.bank[..., 0].tolist() == [[-2, 2, 0], [0, 0, 0]]
    dense.update(torch.tensor([[10.0], [15]]), torch.tensor([0, 0]))
    assert sorted(dense.bank[0, :, 0].tolist()) == [-5, 2, 5]
    dense.update(torch.tensor([[0.0], [7], [100]]), torch.tensor([0, 0, 0]))
    assert sorted(dense.bank[0, :, 0].tolist()) == [-93, 93, 100]


def test_scaling_touches_the_masked_channels_alone_and_each_anew():
    dense = sampler(4, copies=7, channels=2, scale=0.2, shift=0)
    dense.counts[0] = torch.tensor([0, 5, 9, 1])
    copies = dense(torch.full((50, 4), 0.5), torch.zeros(50, dtype=torch.long))
    factors = copies / copies[..., :1]
    torch.testing.assert_close(copies.norm(dim=2), torch.ones(7, 50))
    torch.testing.assert_close(factors[..., 3], torch.ones(7, 50))
    masked = factors[..., 1:3]
    assert 0.8 <= masked.min() < 0.81 and 1.19 < masked.max() <= 1.2
    assert len(masked.unique()) > 0.99 * masked.numel()


def test_shifting_on_paper():
    dense = sampler(2, copies=7, channels=1, scale=0, shift=0.25)
    embeddings, classes = torch.tensor([[1.0, 0], [0, 1], [0.6, 0.8]]), torch.tensor([0, 0, 1])
    dense.update(embeddings, classes)
    copies = dense(embeddings, classes)
    # (1, 0) plus a quarter of (1, -1) or of (-1, 1), never of the bank's empty entries.
    expected = normalize(torch.tensor([[0.75, 0.25], [1.25, -0.25]]), dim=1)
    torch.testing.assert_close(copies[:, 0].unique(dim=0), expected)
    torch.testing.assert_close(copies[:, 2], embeddings[2].expand(7, 2))  # its class has no pair


def test_the_gradient_is_the_numerical_one():
    dense, classes = sampler(5, scale=0.3, shift=0.3), torch.tensor([0, 0, 1])
    embeddings = torch.randn(3, 5, dtype=torch.float64, requires_grad=True)
    dense.update(embeddings, classes)

    def copies(given):
        torch.manual_seed(1)
        return dense(given, classes)

    assert torch.autograd.gradcheck(copies, embeddings)
