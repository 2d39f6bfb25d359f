"""From a user's data to a model that maps and the node load."""

from __future__ import annotations

import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from metricloc_training.budget import Budget
from metricloc_training.data.layouts import Data, load_data
from metricloc_training.data.readable import readable
from metricloc_training.data.split import require_tuples, thin, with_queries
from metricloc_training.export import export
from metricloc_training.hardware import Hardware, open_hardware
from metricloc_training.loop import Loop, Record
from metricloc_training.network import Network
from metricloc_training.progress import say
from metricloc_training.recipe import Recipe, write_recipe
from metricloc_training.scoring import score, table, verdict
from metricloc_training.tokens import Tokens
from metricloc_training.trainer import Trainer, augments, seed_torch
from metricloc_training.workspace import Workspace

from metricloc.errors import MetriclocError
from metricloc.model.spec import DEFAULT_MODEL
from metricloc.model.weights import Model, load_model
from metricloc.paths import expanded

_CHECKED = 8  # pictures on which the export is compared with torch


def train(
    paths: Sequence[Path],
    output: Path,
    recipe: Recipe,
    budget: Budget,
    *,
    topic: str | None = None,
    poses: Sequence[str] | None = None,
    overwrite: bool = False,
) -> str:
    """Train, or resume. Returns the closing report; under torchrun, in the first process only."""
    with open_hardware(recipe) as hardware, Workspace(expanded(output)) as workspace:
        hardware.agree(lambda: workspace.check(overwrite))
        pretrained = load_model(recipe.backbone)
        seed_torch(recipe.seed)
        network = Network(pretrained, recipe).to(hardware.device)
        data = load_data(paths, network.spec, recipe, topic, poses)
        # A resumed run keeps to the images that it began with, whatever time it is given now.
        kept = None if overwrite else workspace.earlier().get("limits")
        limits = hardware.agree(lambda: kept or budget.most_images(network, hardware))
        data, digest = _usable(data, limits, network, hardware)
        identity = {"recipe": recipe.to_dict(), "data": digest, "weights": pretrained.identity}
        run = hardware.agree(lambda: workspace.claim(identity, overwrite))
        run["limits"] = limits
        if hardware.leads:
            for line in (*data.notes, _plan(data, recipe, hardware)):
                say(line)
            run = run if "scores" in run else run | _baselines(pretrained, data, recipe)
            workspace.note(run)

        cache = workspace.cache(f"{digest}-{pretrained.identity}-{network.frozen}")
        cached = None if augments(recipe, hardware.device) else cache / "training"
        trainer = Trainer(Tokens(data.training, network, hardware, cached), recipe)
        validation = Tokens(data.validation, network, hardware, cache / "validation")
        record = Loop(trainer, validation, workspace).run(
            *budget.for_steps(run.get("scoring_s", 0))
        )
        if not hardware.leads:
            shutil.rmtree(cache, ignore_errors=True)
            return ""

        pictures = validation.pictures(torch.arange(len(data.validation))[:_CHECKED])
        model, agreement = export(network, pictures, workspace.staged)
        model.card = _card(data, digest, recipe, record, hardware) | {"onnx_cosine": agreement}
        model.card["scores"] = run["scores"] | {"after": score(model, data.validation)}
        model.save(workspace.staged)
        write_recipe(recipe, workspace.staged / "recipe.yaml")
        workspace.publish()
        return _report(model.card, output)


def _usable(
    data: Data, limits: list[int], network: Network, hardware: Hardware
) -> tuple[Data, str]:
    """What the time allows and what can be decoded, with a digest of it."""
    scenes, digests, notes = [], [], list(data.notes)
    for part, scene, limit in zip(
        ("training", "validation"), (data.training, data.validation), limits, strict=True
    ):
        if len(scene) > limit:
            notes.append(f"The time allows {limit} of the {len(scene)} {part} images.")
        usable, digest = readable(thin(scene, limit), network.spec.size, notes)
        scenes.append(usable)
        digests.append(digest[:8])
    if hardware.agree(lambda: digests) != digests:
        raise MetriclocError(f"{data.name}: this machine's copy differs from the first process's")
    require_tuples(scenes[0], data.name)
    validation = with_queries(scenes[1], data.name)
    return replace(data, training=scenes[0], validation=validation, notes=notes), "".join(digests)


def _plan(data: Data, recipe: Recipe, hardware: Hardware) -> str:
    scene = data.training
    return (
        f"Training {recipe.backbone} on {len(scene)} images ({data.layout}; radii "
        f"{scene.positive_radius:.3g} and {scene.negative_radius:.3g} m) and validating on "
        f"{len(data.validation)}, on {hardware.processes} x {hardware.device.type} "
        f"in {hardware.precision}."
    )


def _baselines(pretrained: Model, data: Data, recipe: Recipe) -> dict[str, Any]:
    """Scored first, which also tells how much time to keep for scoring the trained model."""
    began = time.monotonic()
    class_token = Model(replace(pretrained.spec, descriptor="class_token"), pretrained.weights)
    scores = {"before": score(class_token, data.validation)}
    scoring_s = time.monotonic() - began
    if recipe.backbone != DEFAULT_MODEL:
        scores["pooled"] = score(pretrained, data.validation)
    scores["default"] = score(load_model(DEFAULT_MODEL), data.validation)
    return {"scores": scores, "scoring_s": scoring_s}


def _card(
    data: Data, digest: str, recipe: Recipe, record: Record, hardware: Hardware
) -> dict[str, Any]:
    return {
        "recipe": recipe.to_dict(),
        "data": {
            "paths": data.name,
            "layout": data.layout,
            "digest": digest,
            "radii_m": [data.training.positive_radius, data.training.negative_radius],
            "training_images": len(data.training),
            "validation_places": len(data.validation.places),
            "validation_queries": len(data.validation.queries),
        },
        "hardware": [hardware.processes, hardware.device.type, hardware.precision],
        "stopped": record.stopped,
        "best_step": record.history[record.best]["step"],
        "history": record.history,
    }


def _report(card: dict[str, Any], output: Path) -> str:
    data, cosine = card["data"], card["onnx_cosine"]
    return "\n".join([
        f"Stopped at step {card['history'][-1]['step']}: {card['stopped']}. "
        f"Kept the weights of step {card['best_step']}.",
        f"ONNX against torch: cosine {cosine['fp32']:.5f} in fp32, {cosine['int8']:.3f} in int8.",
        f"Validation: {data['validation_queries']} single frames against "
        f"{data['validation_places']} places. It also chose the weights, which flatters them.",
        "",
        table(card["scores"], card["recipe"]["backbone"]),
        "",
        verdict(card["scores"], data["validation_queries"], output),
    ])  # fmt: skip
