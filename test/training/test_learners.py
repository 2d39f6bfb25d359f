import torch
from metricloc_training.methods.learners import WeightedLearners
from metricloc_training.recipe import Learners
from torch.nn.functional import normalize


def test_two_learners_on_paper():
    head = WeightedLearners(1, Learners(count=2))
    values = {
        "0.weight": [[1.0], [2]],
        "0.bias": [1.0, -1],
        "1.weight": [[1.0, 10]],
        "1.bias": [5.0],
    }
    head.layers.load_state_dict({name: torch.tensor(value) for name, value in values.items()})
    feature = torch.tensor([2.0])
    assert head(feature, torch.tensor([0.5, 1.5])) == (1 + 1) + 10 * (6 - 1) + 5
    assert head(feature, torch.tensor([1.0, 0.1])) == (2 + 1) + 0 + 5  # the ReLU cuts the second
    assert head(feature) == (2 + 1) + 10 * (4 - 1) + 5


def test_it_starts_as_the_identity():
    features = torch.randn(4, 12)
    torch.testing.assert_close(WeightedLearners(12, Learners(count=5))(features), features)


def test_a_triplet_shares_its_weights_and_they_survive_normalisation():
    torch.manual_seed(0)
    head = WeightedLearners(12, Learners())
    weights = head.draw_weights(500)
    assert 0.5 <= weights.min() < 0.52 and 1.48 < weights.max() <= 1.5
    assert abs(weights.mean() - 1) < 0.02
    embeddings = normalize(head(torch.randn(12).expand(500, 3, 12), weights), dim=-1)
    torch.testing.assert_close(embeddings[:, 0], embeddings[:, 2])
    assert (embeddings[1:, 0] - embeddings[0, 0]).norm(dim=1).median() > 0.05


def test_the_gradient_is_the_numerical_one():
    torch.manual_seed(0)
    head = WeightedLearners(4, Learners()).double()
    features, weights = torch.randn(2, 3, 4).double().requires_grad_(), head.draw_weights(2)
    assert torch.autograd.gradcheck(lambda f: head(f, weights), features)
