"""An evaluation's figures as tables of text, for the terminal and for the report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from metricloc.evaluation.metrics import RANKS, Evaluation
from metricloc.text import aligned

Table = list[tuple[str, ...]]
"""Rows of cells. The first row holds the title and the columns' names."""


def summary(evaluation: Evaluation) -> str:
    return "\n\n".join(map(aligned, tables(evaluation.to_dict())))


def tables(figures: dict[str, Any]) -> Iterator[Table]:
    yield _protocol(figures)
    recalls = {**figures["stages"], "answer": figures}
    yield [
        ("Recall after", *(f"@{n}" for n in RANKS)),
        *((s, *(_percent(r[f"recall_at_{n}"]) for n in RANKS)) for s, r in recalls.items()),
    ]
    yield _matches(figures)
    if error := figures["pose_error"]:
        spreads = {
            "position, m": error["position_m"],
            "matched keyframe, m": error["keyframe_position_m"],
            "rotation, degrees": error["rotation_deg"],
        }
        yield _spreads("Pose error", spreads, 2)
    latencies = {**figures["latency_ms"], "end to end": figures["end_to_end_ms"]}
    yield _spreads("Latency, ms", latencies, 1)
    if figures["notes"]:
        yield [("Notes",), *((note,) for note in figures["notes"])]


def _protocol(figures: dict[str, Any]) -> Table:
    protocol = figures["protocol"]
    runs_on = ", ".join(protocol[key] for key in ("provider", "precision") if key in protocol)
    mode = {True: ", as a sequence", False: ", as single frames", None: ""}
    rows: Table = [
        ("Protocol", ""),
        ("map", f"{protocol['map']}, {protocol['places']} places"),
        ("queries", f"{protocol['source']}{mode[protocol.get('sequence')]}"),
        ("model", protocol["model"]),
        ("provider", runs_on),
        ("right answer", protocol["tolerance"]),
        ("counted", f"{figures['queries_on_map']} of {figures['queries']} queries"),
        (
            "left out",
            f"{figures['queries_off_map']} off the map (these count in precision), "
            f"{figures['queries_without_truth']} without ground truth",
        ),
    ]
    if figures["unusable"]:
        rows.append(("unusable", f"{figures['unusable']} (unreadable, blank or dark)"))
    if figures["dropped"] is not None:
        rows.append(("dropped", f"{figures['dropped']} (not answered by the node)"))
    return rows


def _matches(figures: dict[str, Any]) -> Table:
    fix, first_fix = figures["first_fix"], "never"
    if fix:
        first_fix = f"took {fix['frames']} frame{'s' * (fix['frames'] > 1)}"
        first_fix += "" if fix["seconds"] is None else f", {fix['seconds']:.1f} s"
    rows: Table = [
        ("Accepted answers", ""),
        ("accepted", f"{figures['accepted']}, of which {figures['accepted_wrong']} wrong"),
        ("precision", _percent(figures["accepted_precision"])),
        ("recall", _percent(figures["accepted_recall"])),
        ("off the map", f"{figures['false_accepts_off_map']} of {figures['queries_off_map']}"),
        ("first fix", first_fix),
    ]
    if figures["pose_error"]:
        rows.append(("in 95% ellipse", _percent(figures["pose_error"]["within_95_ellipse"])))
    return rows


def _spreads(title: str, spreads: dict[str, dict[str, float] | None], digits: int) -> Table:
    rows = [(name, *(f"{v:.{digits}f}" for v in s.values())) for name, s in spreads.items() if s]
    return [(title, "median", "95%", "most"), *rows]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
