"""`metricloc demo`."""

from __future__ import annotations

import argparse
import shlex
from typing import TYPE_CHECKING

from metricloc.cli.arguments import add_command, path
from metricloc.cli.output import shows_progress, tell

if TYPE_CHECKING:
    from metricloc.cli.arguments import Commands

_EXAMPLES = """
metricloc demo
metricloc demo --quick -o my_demo
"""


def register(commands: Commands) -> None:
    parser = add_command(commands, "demo", run, _EXAMPLES)
    parser.add_argument(
        "-o",
        "--output",
        type=path,
        default="metricloc-demo",
        metavar="FOLDER",
        help="a new folder, or that of an earlier demo (default: %(default)s)",
    )
    parser.add_argument("--quick", action="store_true", help="drive one street only")


def run(args: argparse.Namespace) -> None:
    """Map one drive through a synthetic site, and localise another in it.

    The second drive is at dusk, off to one side, and leaves the map for a while.
    """
    from metricloc import Localizer, Map, open_source
    from metricloc.demo.picture import save_picture
    from metricloc.demo.prepare import prepare_demo
    from metricloc.evaluation import GroundTruth, evaluate, summary, write_report

    tell("Recording two drives through a synthetic site, mapping noon and localising dusk in it.")
    demo = prepare_demo(args.output, short=args.quick, progress=shows_progress())
    truth = GroundTruth(Map.open(demo.map), open_source(demo.query_bag))
    evaluation = evaluate(Localizer(truth.map), truth, progress=shows_progress())
    evaluation.notes.append("The site is synthetic: this shows the parts at work, not accuracy.")
    picture, report = demo.folder / "demo.png", demo.folder / "report.html"
    save_picture(evaluation, open_source(demo.map_bag), picture)
    write_report(evaluation, report)
    print(summary(evaluation))
    print(f"\nThe route and the matches: {picture}\nThe full report: {report}")
    print("Try next:", shlex.join(["metricloc", "query", str(demo.map), str(demo.query_bag)]))
