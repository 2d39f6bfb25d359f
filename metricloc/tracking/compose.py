"""Puts a frame's scores, verdict and pose together as its answer."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from metricloc.answer import Answer, Candidate, Status
from metricloc.map.reader import Map
from metricloc.map.route import SAME_PLACE, Doubles
from metricloc.map.search import Shortlist
from metricloc.matching.units import Floats, Rows
from metricloc.sources.frame import Frame
from metricloc.tracking.pose import UnknownMountError, estimate_pose
from metricloc.tracking.verdict import judge

CANDIDATES = 10


def compose(
    site: Map,
    frame: Frame,
    patches: Floats,
    shortlist: Shortlist,
    log_odds: Doubles,
    mass: Doubles,
    steps: Doubles,
    order: Rows,
) -> Answer:
    """`log_odds` and `mass` (K,) and `steps` (K, K) follow the shortlist. `order` ranks it."""
    if site.manifest.labels and site.coordinate_frame is None:
        steps = np.where(_named_apart(site, shortlist.rows), np.inf, steps)
    verdict = judge(mass, steps, order, site.ids[shortlist.rows].tolist())
    candidates = []
    for at in order[:CANDIDATES]:
        place = site.place_at(shortlist.rows[at])
        candidates.append(
            Candidate(
                place.id,
                place.image,
                place.recording,
                place.label,
                similarity=float(shortlist.similarity[at]),
                dtw_distance=None if shortlist.distance is None else float(shortlist.distance[at]),
                votes=None if shortlist.votes is None else float(shortlist.votes[at]),
                score=float(log_odds[at]),
                belief=float(mass[at]),
            )
        )
    reason, located = verdict.reason, None
    if verdict.status is Status.MATCH:
        near = np.flatnonzero(steps[order[0]] <= SAME_PLACE)
        near = near[np.argsort(-mass[near], kind="stable")]
        try:
            located = estimate_pose(site, shortlist.rows[near], mass[near], frame.camera, patches)
        except UnknownMountError as error:
            reason += f"; no pose, as {error}"
    return Answer(
        frame.name,
        frame.stamp_ns,
        verdict.status,
        reason,
        verdict.confidence,
        tuple(candidates),
        *(located or ()),
    )


def _named_apart(site: Map, rows: Rows) -> NDArray[np.bool_]:
    """(K, K). Without poses, neighbours in a folder may be anywhere, and a label is the answer."""
    labels = np.array([site.place_at(row).label for row in rows])
    return np.asarray((labels[:, None] != labels) & (labels[:, None] != "") & (labels != ""))
