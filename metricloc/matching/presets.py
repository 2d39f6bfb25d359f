"""The named ways of running the pipeline."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    summary: str
    shortlist: int  # places that retrieval hands to DTW
    verified: int  # of those, the places whose patches are compared; 0 switches that off
    verified_on_track: int  # the same, while the frames before say where to look
    tracks: bool  # whether frames of a sequence inform one another


DEFAULT_PRESET = "default"
PRESETS = {
    DEFAULT_PRESET: Preset("retrieval, DTW, patch verification and the filter", 50, 24, 16, True),
    "pure": Preset("global descriptor, FAISS and DTW alone", 50, 0, 0, False),
}
