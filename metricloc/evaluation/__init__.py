"""Scores answers against ground truth, whether they come from a `Localizer` or from the node."""

from metricloc.evaluation.metrics import Evaluation
from metricloc.evaluation.reply import Reply
from metricloc.evaluation.report import write_report
from metricloc.evaluation.scoring import evaluate, score_replies
from metricloc.evaluation.tables import summary
from metricloc.evaluation.truth import GroundTruth

__all__ = [
    "Evaluation",
    "GroundTruth",
    "Reply",
    "evaluate",
    "score_replies",
    "summary",
    "write_report",
]
