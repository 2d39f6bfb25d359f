import itertools

import pytest
import torch
from metricloc_training.loop import Loop
from metricloc_training.tokens import Tokens
from metricloc_training.workspace import Workspace
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

METHODS = ("tuples", "proxies", "learners", "dense_sampling")
ALL = dict.fromkeys(METHODS, True)
MEANINGFUL = [
    on
    for count in range(1, 5)
    for on in itertools.combinations(METHODS, count)
    if "tuples" in on or not {"learners", "dense_sampling"} <= set(on)
]


def loop(trainer, folder):
    workspace = Workspace(folder)
    workspace.unfinished.mkdir(parents=True, exist_ok=True)
    return Loop(trainer, trainer.tokens, workspace)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize("on", MEANINGFUL, ids="+".join)
def test_every_combination_lowers_its_loss(make_trainer, cache, on):
    settings = {name: name in on for name in METHODS}
    settings |= {"token_share": 1, "appearance_shift": 0}
    trainer = make_trainer(cache, batch=12, margin=1, learning_rate=1e-3, **settings)
    before = {name: weight.clone() for name, weight in trainer.network.state_dict().items()}
    trainer.refresh()
    losses = [sum(v for k, v in trainer.step(0.1).items() if k != "rate") for _ in range(3)]
    assert losses[-1] < losses[0]
    changed = {
        n for n, weight in trainer.network.state_dict().items() if not weight.equal(before[n])
    }
    assert changed == set(trainer.network.learned())
    assert not any(name.startswith("vit.blocks.0.") for name in changed)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_with_augmentation_follows_fp32(make_trainer, precision):
    losses = []
    for arithmetic in ("fp32", precision):
        trainer = make_trainer(precision=arithmetic, augment=True, margin=1, token_share=0.1)
        trainer.refresh((torch.eye(12, 192), trainer.strips + 1))
        losses.append(trainer.step(0.1)["loss/global"])
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.05)


def test_the_cache_gives_the_stems_tokens_without_running_it_again(make_trainer, tmp_path):
    plain, images = make_trainer().tokens, torch.tensor([3, 1])
    assert Tokens(plain.scene, plain.network, plain.hardware, tmp_path)(images).equal(plain(images))
    assert not plain(images, augment=True).equal(plain(images))
    expected, plain.network.stem = plain(images), None
    assert Tokens(plain.scene, plain.network, plain.hardware, tmp_path)(images).equal(expected)


def test_a_resumed_run_matches_an_unbroken_one(make_trainer, cache, tmp_path):
    settings = ALL | {"margin": 1, "epochs": 3}
    whole = loop(make_trainer(cache, **settings), tmp_path / "whole")
    whole.run()

    broken = make_trainer(cache, **settings)
    step = broken.step
    broken.step = lambda progress: step(progress) if broken.steps < 3 else 1 / 0
    with pytest.raises(ZeroDivisionError):
        loop(broken, tmp_path / "broken").run()
    resumed = loop(make_trainer(cache, **settings), tmp_path / "broken")
    resumed.run()

    assert resumed.record.history == whole.record.history
    ends = (run.workspace.load_checkpoint()["trainer"] for run in (resumed, whole))
    torch.testing.assert_close(*(end["objective"] for end in ends), rtol=0, atol=0)
    curves = EventAccumulator(str(whole.workspace.logs)).Reload()
    assert [event.step for event in curves.Scalars("recall/global_at_1")] == [0, 2, 4, 6]
    assert len(curves.Scalars("loss/proxies")) == 6


def test_seeds_differ(make_trainer, cache):
    trainers = [make_trainer(cache, seed=seed, margin=1) for seed in (1, 1, 2)]
    for trainer in trainers:
        trainer.refresh()
    first, again, other = (trainer.step(0.1) for trainer in trainers)
    assert first == again != other


@pytest.mark.parametrize(
    ("settings", "deadline", "reason", "steps"),
    [
        ({"goal": {"training": 0.01, "validation": 0.01}}, float("inf"), "goal", 2),
        ({"patience": 2, "learning_rate": 1e-12}, float("inf"), "stopped improving", 4),
        ({}, 0, "time ran out", 1),
    ],
)
def test_the_reasons_to_stop(make_trainer, cache, tmp_path, settings, deadline, reason, steps):
    trainer = make_trainer(cache, epochs=50, **settings)
    assert reason in loop(trainer, tmp_path).run(deadline).stopped
    assert trainer.steps == steps


def test_the_best_weights_are_kept_and_not_the_last(make_trainer, cache, tmp_path):
    trainer = make_trainer(cache, epochs=1)
    start, step = trainer.network.learned(), trainer.step

    def ruin(progress):
        terms = step(progress)
        trainer.network.vit.norm.weight.data.zero_()
        return terms

    trainer.step = ruin
    assert loop(trainer, tmp_path).run().best == 0
    torch.testing.assert_close(trainer.network.learned(), start)
