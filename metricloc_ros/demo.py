"""The `demo` executable: plays the synthetic drive into a waiting node, and prints its answers."""

from __future__ import annotations

import sys
from collections import Counter
from contextlib import suppress

from rclpy.utilities import remove_ros_args

from metricloc import open_source
from metricloc.cli.arguments import Parser
from metricloc.cli.output import shows_progress, tell
from metricloc.demo.prepare import prepare_demo
from metricloc_ros.context import ros_context
from metricloc_ros.msg import PlaceMatch
from metricloc_ros.player import Player


def main() -> None:
    parser = Parser(prog="demo", description=__doc__)
    parser.add_argument("--loop", action="store_true", help="drive again and again, until Ctrl-C")
    args = parser.parse_args(remove_ros_args(sys.argv)[1:])
    statuses: Counter[str] = Counter()

    def show(match: PlaceMatch, age_ms: float) -> None:
        statuses[match.status] += 1
        print(f"/place_match  {_line(match)}  {age_ms:3.0f} ms", flush=True)

    with suppress(KeyboardInterrupt), ros_context():
        tell("A synthetic site, mapped at noon and driven again at dusk with a detour off the map.")
        tell("The first run fetches the model, renders both drives and builds the map.")
        demo = prepare_demo(progress=shows_progress())
        player = Player(open_source(demo.query_bag))
        player.connect(demo.map)
        player.play(show, rate=1.0, live=True)
        while args.loop:
            player.play(show, rate=1.0, live=True)
    tell(", ".join(f"{count} {status}" for status, count in statuses.most_common()))


def _line(match: PlaceMatch) -> str:
    at = match.pose.pose.position
    what = f"place {match.place_id:3}  x {at.x:5.1f}  y {at.y:5.1f}" if match.has_pose else ""
    return f"frame {match.image:>3}  {match.status:9}  {match.confidence:.2f}  {what:27}"
