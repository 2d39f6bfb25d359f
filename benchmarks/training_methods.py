"""The learning methods at an equal budget of steps, and the time that each takes.

    python -m benchmarks.training_methods [DATA] [--steps N] [--seeds N] [--only ROW...]

Every row starts from the same pretrained weights and is scored with its last weights, so the
validation data chooses nothing. `--keep` holds the cache and the finished runs, to go on from.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from metricloc_training.data.layouts import load_data
from metricloc_training.hardware import open_hardware
from metricloc_training.network import Network
from metricloc_training.recall import validation_recall
from metricloc_training.recipe import Recipe, load_recipe
from metricloc_training.tokens import Tokens
from metricloc_training.trainer import Trainer, seed_torch

from benchmarks.trials import DATA
from metricloc.model.spec import BLOCKS
from metricloc.model.weights import load_model

_LONDON = DATA / "london"
_METHODS = ("global_only", "tcl", "tcl_proxies", "tcl_learners", "tcl_dense_sampling", "all_four")
_OTHERS = ("deit_tiny", "dinov2_small")
_COLUMNS = {
    "global_at_1": "Global R@1",
    "global_at_5": "Global R@5",
    "local_at_1": "DTW alone R@1",
    "local_at_5": "DTW alone R@5",
    "reranked_at_1": "+ DTW R@1",
    "mean": "Mean",
}
# name: (backbone, shipped recipe or None for the default, whether it is trained)
_ROWS: dict[str, tuple[str, str | None, bool]] = {"untrained": ("deit_small", None, False)}
_ROWS |= {name: ("deit_small", name, True) for name in (*_METHODS, "tcl_patches")}
for _backbone in _OTHERS:
    _ROWS |= {
        f"{_backbone}_untrained": (_backbone, None, False),
        _backbone: (_backbone, None, True),
    }


def run(data: Path, recipe: Recipe, steps: int, keep: Path) -> dict[str, float]:
    """Recall after `steps`, and their seconds. Each epoch's refresh counts; caching does not."""
    pretrained = load_model(recipe.backbone)
    seed_torch(recipe.seed)
    with open_hardware(recipe) as hardware:
        network = Network(pretrained, recipe).to(hardware.device)
        scenes = load_data([data], network.spec, recipe)
        cache = keep / f"{recipe.backbone}-{network.frozen}"
        seconds = 0.0
        if steps:
            trainer = Trainer(
                Tokens(scenes.training, network, hardware, cache / "training"), recipe
            )
            # No method changes the descriptors before its first step, so all rows share them.
            start = cache / f"start-{recipe.depth}.pt"
            if not start.exists():
                torch.save(trainer.tokens.describe("Describing", recipe.token_share), start)
            began = time.process_time()
            trainer.refresh(torch.load(start, weights_only=True))
            for step in range(steps):
                if step and not step % trainer.epoch_steps:
                    trainer.refresh()
                trainer.step(step / steps)
            seconds = time.process_time() - began
        tokens = Tokens(scenes.validation, network, hardware, cache / "validation")
        described, forward = tokens.describe("Validating"), scenes.validation
        recall = validation_recall(forward, *described)
        # Asking the other way round as well doubles the queries behind the figure that ranks rows.
        back = validation_recall(replace(forward, passes=forward.passes + 1), *described)
        return recall | {"mean": statistics.mean([*recall.values(), *back.values()]), "s": seconds}


def _cell(values: Sequence[float]) -> str:
    spread = f" ({min(values):.1f} to {max(values):.1f})" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{spread}"


def _row(name: str, args: argparse.Namespace, keep: Path) -> str:
    backbone, config, trained = _ROWS[name]
    recipe, steps = load_recipe(config, backbone=backbone), args.steps * trained
    if not trained:  # the whole backbone, as it is published
        blocks = BLOCKS - recipe.depth + recipe.trained_blocks  # and so the same cache
        recipe = load_recipe(backbone=backbone, depth=BLOCKS, trained_blocks=blocks)
    results = []
    for seed in range(args.seeds if trained else 1):
        kept = keep / f"{name}-{steps}-{seed}.json"
        if not kept.exists():
            kept.write_text(
                json.dumps(run(args.data, recipe.model_copy(update={"seed": seed}), steps, keep))
            )
        results.append(json.loads(kept.read_text()))
    cells = [_cell([100 * r[key] for r in results]) for key in _COLUMNS]
    seconds = statistics.mean(result["s"] for result in results)
    cells.append(f"{seconds:.0f}" if trained else "")
    return f"| {name} | {len(results) if trained else ''} | {' | '.join(cells)} |"


def main(argv: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", nargs="?", type=Path, default=_LONDON)
    parser.add_argument("--steps", type=int, default=70)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=_ROWS, default=_ROWS, metavar="ROW")
    parser.add_argument(
        "--keep", type=Path, help="a folder for one DATA and one version of the code"
    )
    args = parser.parse_args(argv)
    if not args.data.exists():
        print(f"Not run: there are no images at {args.data}.")
        return
    print(f"| Row | Seeds | {' | '.join(_COLUMNS.values())} | CPU s |")
    print("|---" * (len(_COLUMNS) + 3) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        keep = args.keep or Path(scratch)
        keep.mkdir(parents=True, exist_ok=True)
        for name in args.only:
            print(_row(name, args, keep), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
