"""The `replay` executable: plays a bag into a waiting node, and scores its answers."""

from __future__ import annotations

import argparse
import math
import sys
from dataclasses import replace

from rclpy.utilities import remove_ros_args

from metricloc import Map, open_source
from metricloc.cli import arguments, evaluate
from metricloc.cli.output import tell
from metricloc.evaluation import GroundTruth, Reply, score_replies
from metricloc_ros.context import ros_context
from metricloc_ros.msg import PlaceMatch
from metricloc_ros.player import Player


def main() -> None:
    args = _parser().parse_args(remove_ros_args(sys.argv)[1:])
    evaluate.check_report(args)
    source = open_source(args.source, args.topic, args.poses)
    truth = GroundTruth(Map.open(args.map), source, args.radius, args.frames, args.pairs)
    replies = []

    def keep(match: PlaceMatch, _: int, age_ms: float) -> None:
        replies.append(replace(Reply.from_message(match), age_ms=age_ms))

    try:
        with ros_context():
            player = Player(source, args.topic)
            player.connect(args.map)
            player.play(keep, args.rate)
            player.disconnect()
    except KeyboardInterrupt:  # `ros2 launch` reports any exit code but 0 as a crash
        tell("Interrupted: nothing was scored.")
    else:
        evaluate.present(score_replies(truth, replies), args)


def _parser() -> argparse.ArgumentParser:
    parser = arguments.Parser(prog="replay", description=__doc__)
    arguments.add_map(parser)
    parser.add_argument("source", type=arguments.path, metavar="BAG")
    parser.add_argument(
        "--rate",
        type=_rate,
        default=1.0,
        help="1 is the bag's own pace (the default); 0 waits for each answer, and drops no frame",
    )
    evaluate.add_scoring(parser)
    return parser


def _rate(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not 0 or more")
    return float(text)
