"""Visual place recognition: build a map from recordings, then ask where a picture was taken."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metricloc.answer import Answer, Candidate, Status
    from metricloc.errors import ImageError, MetriclocError
    from metricloc.geometry import Pose
    from metricloc.localizer import Localizer
    from metricloc.map.build import BuildReport, add_recordings, build_map
    from metricloc.map.edit import label_places, remove_recording
    from metricloc.map.reader import Map, Place
    from metricloc.sources import open_source
    from metricloc.sources.frame import Frame, Source

__version__ = "0.1.0"

# Loaded on first use, so that `metricloc --help` does not wait for ONNX Runtime and FAISS.
_MODULES = {
    "answer": ("Answer", "Candidate", "Status"),
    "errors": ("ImageError", "MetriclocError"),
    "geometry": ("Pose",),
    "localizer": ("Localizer",),
    "map.build": ("BuildReport", "add_recordings", "build_map"),
    "map.edit": ("label_places", "remove_recording"),
    "map.reader": ("Map", "Place"),
    "sources": ("open_source",),
    "sources.frame": ("Frame", "Source"),
}
__all__ = [
    "Answer", "BuildReport", "Candidate", "Frame", "ImageError", "Localizer", "Map",
    "MetriclocError", "Place", "Pose", "Source", "Status", "add_recordings", "build_map",
    "label_places", "open_source", "remove_recording",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"metricloc.{module}"), name)
    raise AttributeError(f"module 'metricloc' has no attribute {name!r}")
