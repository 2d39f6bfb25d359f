"""`metricloc eval`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from metricloc.cli import arguments
from metricloc.cli.arguments import path
from metricloc.cli.output import REPORT_SUFFIXES, check_output, print_json, shows_progress, tell
from metricloc.errors import MetriclocError
from metricloc.matching.presets import DEFAULT_PRESET
from metricloc.model.options import AUTO

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands
    from metricloc.evaluation import Evaluation

_EXAMPLES = """
metricloc eval site.map tuesday_bag --report report.html
metricloc eval day.map night_photos --frames 2 --sequence
metricloc eval lap1.map lap2 --pairs pairs.csv --json
metricloc eval site.map robot_bag --recorded
"""


def register(commands: Commands) -> None:
    parser = arguments.add_command(commands, "eval", run, _EXAMPLES)
    arguments.add_map(parser)
    parser.add_argument("source", type=path, metavar="SOURCE", help=arguments.SOURCE_HELP)
    add_scoring(parser)
    parser.add_argument(
        "--recorded",
        nargs="?",
        const=True,
        type=path,
        metavar="BAG",
        help="score the /place_match that a node published, as recorded in SOURCE or in BAG",
    )
    parser.add_argument("--recorded-topic", metavar="TOPIC", help="if several nodes were recorded")
    arguments.add_localizer(parser)


def add_scoring(parser: argparse.ArgumentParser) -> None:
    """The options that `eval` shares with the replay through the node."""
    rule = parser.add_argument_group("the right answer").add_mutually_exclusive_group()
    rule.add_argument(
        "--radius",
        type=float,
        metavar="M",
        help="any place within M metres (the default, with M chosen from the map's scale)",
    )
    rule.add_argument("--frames", type=int, metavar="N", help="the same frame number, +-N")
    rule.add_argument(
        "--pairs", type=path, metavar="FILE", help="listed in a CSV with the columns query and map"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--report", type=path, metavar="FILE.html", help="write plots and failures")
    arguments.add_topic(parser)
    arguments.add_poses(parser)


def run(args: argparse.Namespace) -> None:
    """Measure how well a map recognises another recording.

    Gives recall after each stage, the precision and recall of accepted answers, pose error,
    time to first fix and latency.
    """
    if args.recorded is True or (args.recorded_topic and not args.recorded):
        args.recorded = args.source
    check_report(args)
    present(_evaluation(args), args)


def check_report(args: argparse.Namespace) -> None:
    if args.report:
        inputs = (vars(args).get(key) for key in ("map", "source", "pairs", "poses", "recorded"))
        check_output(args.report, REPORT_SUFFIXES, inputs)


def present(evaluation: Evaluation, args: argparse.Namespace) -> None:
    from metricloc.evaluation import summary, write_report

    if args.json:
        print_json(evaluation.to_dict())
    else:
        print(summary(evaluation), flush=True)
    if args.report:
        write_report(evaluation, args.report)
        tell(f"Wrote {args.report}")


def _evaluation(args: argparse.Namespace) -> Evaluation:
    from metricloc import Map, open_source
    from metricloc.evaluation import GroundTruth, evaluate
    from metricloc.evaluation.recorded import score_recorded

    map, rule = Map.open(args.map), {key: vars(args)[key] for key in ("radius", "frames", "pairs")}
    if args.recorded:
        settings = {args.preset, args.provider, args.precision, args.sequence, args.threads}
        if not settings <= {DEFAULT_PRESET, AUTO, None}:
            raise MetriclocError(f"{args.recorded}: recorded answers take no localiser's options")
        return score_recorded(
            map,
            args.recorded,
            args.recorded_topic,
            args.source,
            topic=args.topic,
            poses=args.poses,
            **rule,
        )
    source = open_source(args.source, args.topic, args.poses)
    truth = GroundTruth(map, source, **rule)
    return evaluate(arguments.open_localizer(args, map, source), truth, progress=shows_progress())
