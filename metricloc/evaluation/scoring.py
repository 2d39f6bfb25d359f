"""Pairs answers with the frames that they answer, and judges them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tqdm import tqdm

from metricloc.answer import Answer
from metricloc.errors import MetriclocError
from metricloc.evaluation.metrics import Evaluation
from metricloc.evaluation.outcome import Query, judge
from metricloc.evaluation.reply import Reply
from metricloc.evaluation.similarity import SimilarityMatrix
from metricloc.evaluation.truth import GroundTruth

if TYPE_CHECKING:
    from metricloc.localizer import Localizer
    from metricloc.map.reader import Map
    from metricloc.sources.frame import Frame


def evaluate(localizer: Localizer, truth: GroundTruth, *, progress: bool = False) -> Evaluation:
    """Localise every frame of the truth's source, from a fresh start, and judge the answers."""
    waiting: deque[Query] = deque()

    def frames() -> Iterator[Frame]:
        for number, frame in enumerate(truth.source):
            waiting.append(Query(number, frame.name, frame.stamp_ns, frame.pose))
            yield frame

    localizer.reset()
    outcomes, similarity = [], SimilarityMatrix(len(truth.map))
    answers = localizer.localize_all(frames())
    bar = tqdm(answers, "Localising", truth.source.count, False, unit="frame", disable=not progress)
    for answer in bar:
        outcomes.append(judge(truth, waiting.popleft(), answer))
        similarity.add(localizer.similarities() if answer.candidates else None)
    if all(outcome.best is None for outcome in outcomes):
        cause = f" ({outcomes[0].reason})" if outcomes else ""
        raise MetriclocError(f"{truth.source.path}: no frame is usable{cause}")
    setup = {
        "provider": localizer.provider,
        "precision": localizer.precision,
        "sequence": localizer.sequence,
    }
    return Evaluation(truth, outcomes, setup, similarity=similarity)


def score_replies(truth: GroundTruth, replies: Iterable[Reply]) -> Evaluation:
    """Judge what a node said. A reply belongs to the frame with its stamp and camera."""
    unanswered: dict[tuple[int | None, str], deque[Query]] = defaultdict(deque)
    for number, frame in enumerate(truth.source):
        query = Query(number, frame.name, frame.stamp_ns, frame.pose)
        unanswered[frame.stamp_ns, frame.camera].append(query)
    outcomes, strays = [], 0
    for reply in replies:
        if queries := unanswered.get((reply.answer.stamp_ns, reply.camera)):
            _check_map(truth.map, reply.answer)
            outcomes.append(judge(truth, queries.popleft(), reply.answer, reply.age_ms))
        else:
            strays += 1
    if not outcomes:
        raise MetriclocError(
            f"{truth.source.path}: none of {strays} answers has the stamp and camera of one of "
            f"its frames"
        )
    outcomes.sort(key=lambda outcome: outcome.query.number)
    notes = [f"{strays} answers to other cameras or times are left out"] if strays else []
    dropped = sum(map(len, unanswered.values()))
    return Evaluation(truth, outcomes, {"provider": "the node's"}, dropped, notes=notes)


def _check_map(map: Map, answer: Answer) -> None:
    """Ids mean nothing in another map, and would give figures that look real."""
    for candidate in answer.candidates[:1]:
        place = map.place(candidate.place_id) if candidate.place_id in map.ids else None
        if not place or (place.recording, place.image) != (candidate.recording, candidate.image):
            raise MetriclocError(
                f"{map.path}: not the map that the node used, whose place {candidate.place_id} "
                f"is {candidate.recording}/{candidate.image}"
            )
