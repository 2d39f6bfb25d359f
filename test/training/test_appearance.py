import torch
from metricloc_training.appearance import appearance_shifts


def test_a_shift_is_the_difference_between_two_passes_of_one_place(line):
    # Only images 0 and 1 are a revisit: 2 and 3 are of one pass, and 4 is alone.
    scene = line([0, 5, 100, 101, 200], [0, 1, 0, 0, 1])
    means = torch.tensor([[1.0], [4], [10], [30], [70]])
    torch.manual_seed(0)
    shifts = torch.cat([appearance_shifts(means, torch.arange(5), scene) for _ in range(10)])
    assert shifts.unique().tolist() == [-3, 3]
    assert not appearance_shifts(means[2:], torch.arange(2, 5), scene).any()


def test_the_shifts_reach_the_network_and_leave_the_cache_alone(make_trainer, tmp_path):
    plain, shifted = (make_trainer(tmp_path, margin=1, appearance_shift=s) for s in (0, 1))
    images = torch.arange(12)
    before = plain.tokens(images)
    for trainer in (plain, shifted):
        trainer.refresh()
    assert plain.step(0.1) != shifted.step(0.1)
    assert shifted.tokens(images).equal(before)
