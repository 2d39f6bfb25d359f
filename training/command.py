"""The arguments of `metricloc train`. Importing this does not import torch."""

from __future__ import annotations

import argparse
import math
import time

from metricloc.cli.arguments import add_poses, add_topic, path
from metricloc.model.spec import BACKBONES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=path, metavar="DATA",
        help="two or more bags or posed folders of one site, or one dataset folder")  # fmt: skip
    add("-o", "--output", type=path, required=True, metavar="MODEL",
        help="the model's folder; an interrupted run resumes from it")  # fmt: skip
    add("--backbone", choices=BACKBONES, help="the network to start from (default: the recipe's)")
    add("--config", metavar="FILE", help="a recipe: a YAML file, or the name of one that ships")
    add("--max-minutes", type=_minutes, metavar="N", help="finish, scoring included, in about N")
    add("--seed", type=int, metavar="N", help="in place of the recipe's seed")
    add_topic(parser)
    add_poses(parser, several=True)
    add("--overwrite", action="store_true", help="replace the model or other run that is in MODEL")


def run(args: argparse.Namespace) -> int:
    started = time.monotonic()
    from metricloc_training.recipe import load_recipe

    recipe = load_recipe(args.config, backbone=args.backbone, seed=args.seed)
    from metricloc_training.budget import Budget
    from metricloc_training.pipeline import train

    report = train(
        args.data,
        args.output,
        recipe,
        Budget(60 * (args.max_minutes or math.inf), started),
        topic=args.topic,
        poses=args.poses,
        overwrite=args.overwrite,
    )
    if report:
        print(report)
    return 0


def _minutes(text: str) -> float:
    try:
        if float(text) > 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0, such as 20 or 2.5")
