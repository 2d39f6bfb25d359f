"""The `demo` executable: plays the synthetic drive into a waiting node, and prints its answers."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import suppress

from rclpy.utilities import remove_ros_args

from metricloc import Map, open_source
from metricloc.cli.arguments import Parser
from metricloc.cli.output import shows_progress, tell
from metricloc.demo.prepare import prepare_demo
from metricloc.evaluation import GroundTruth
from metricloc_ros.context import ros_context
from metricloc_ros.msg import PlaceMatch
from metricloc_ros.player import Player


def main() -> None:
    parser = Parser(prog="demo", description=__doc__)
    parser.add_argument("--loop", action="store_true", help="drive again and again, until Ctrl-C")
    args = parser.parse_args(remove_ros_args(sys.argv)[1:])
    outcomes: Counter[str] = Counter()

    def show(match: PlaceMatch, number: int, age_ms: float) -> None:
        frame = player.frames[number]
        outcome = _outcome(match, truth.right_places(number, frame.name, frame.pose) or [])
        outcomes[outcome] += 1
        print(f"/place_match  {_line(match)}  {age_ms:3.0f} ms  {outcome}", flush=True)

    with suppress(KeyboardInterrupt), ros_context():
        tell("A synthetic site, mapped at noon and driven again at dusk with a detour off the map.")
        tell("Fetching the model, rendering both drives and building the map, unless done before.")
        demo = prepare_demo(progress=shows_progress())
        truth = GroundTruth(Map.open(demo.map), open_source(demo.query_bag))
        player = Player(truth.source)
        player.connect(demo.map)
        player.play(show, rate=1.0, live=True)
        while args.loop:
            player.play(show, rate=1.0, live=True)
    tell(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))


def _outcome(match: PlaceMatch, right: list[int]) -> str:
    """What the drive's true poses say of an answer."""
    if match.status == PlaceMatch.MATCH:
        return "right" if match.place_id in right else "wrong"
    return "unsure" if right else "off the map"


def _line(match: PlaceMatch) -> str:
    at = match.pose.pose.position
    what = f"place {match.place_id:3}  x {at.x:5.1f}  y {at.y:5.1f}" if match.has_pose else ""
    return f"frame {match.image:>3}  {match.status:9}  {match.confidence:.2f}  {what:27}"
