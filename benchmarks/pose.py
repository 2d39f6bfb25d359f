"""The error of the published pose, against that of the matched keyframe's own."""

from __future__ import annotations

from benchmarks import trials
from benchmarks.trials import print_table
from metricloc import Localizer, Map, Source, open_source
from metricloc.demo.prepare import prepare_demo
from metricloc.evaluation import GroundTruth, evaluate


def row(name: str, site: Map, queries: Source) -> list[object]:
    figures = evaluate(Localizer(site), GroundTruth(site, queries)).to_dict()
    error = figures["pose_error"]
    return [
        name,
        f"{site.radius:g} m",
        f"{figures['accepted']} of {figures['queries']}",
        figures["accepted_wrong"],
        f"{error['position_m']['median']:#.3g} m",
        f"{error['keyframe_position_m']['median']:#.3g} m",
        f"{error['rotation_deg']['median']:.1f}°",
        f"{error['within_95_ellipse']:.0%}",
    ]


def main() -> None:
    posed = [trial for trial in trials.ALL if trial.name in ("kitchen", "London val")]
    with trials.maps_of(posed) as maps:
        rows = [row(trial.name, site, trial.queries.source()) for trial, site in maps.items()]
    demo = prepare_demo()
    rows.append(row("Demo (synthetic)", Map.open(demo.map), open_source(demo.query_bag)))
    columns = "Radius", "Matches", "Beyond it", "Pose", "Keyframe", "Turn", "In the 95% ellipse"
    print_table(["Sequence", *columns], rows)


if __name__ == "__main__":
    main()
