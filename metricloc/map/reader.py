"""A map, open for reading."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError

from metricloc.errors import MetriclocError
from metricloc.map import store
from metricloc.map.arrays import Arrays
from metricloc.map.calibrate import Calibration
from metricloc.map.motion import Motion
from metricloc.map.route import Route, radius_of
from metricloc.map.search import Search
from metricloc.map.table import Place, place_of
from metricloc.matching.codebook import Codebook, Pooling, Whitening
from metricloc.matching.retrieve import Codes
from metricloc.model.spec import ModelSpec
from metricloc.model.weights import DESCRIPTION, WEIGHTS, Model, read_description, saved_model
from metricloc.paths import expanded
from metricloc.sources.frame import Image
from metricloc.sources.names import ImageNames

__all__ = ["Map", "Place"]


class Map:
    """The map as it was when it was opened: later changes on the disk do not reach it."""

    def __init__(self, path: Path, manifest: store.Manifest) -> None:
        self.path, self.manifest = path, manifest
        self.coordinate_frame = manifest.coordinate_frame
        self.spacing = manifest.spacing  # metres over which the view becomes a new one
        self.radius = radius_of(self.spacing) if self.spacing else None
        self.model_name = manifest.model_name
        self.recordings = [recording.name for recording in manifest.recordings]
        self._size = sum(size for size, _ in manifest.files.values())

        self._description = read_description(self._file(manifest.model, DESCRIPTION))
        spec = ModelSpec(**self._description["spec"])
        # Held open, like the arrays: a writer may replace the map before the model is wanted.
        self._weights = os.open(self._file(manifest.model, WEIGHTS), os.O_RDONLY)
        weakref.finalize(self, os.close, self._weights)
        self.reference = self._arrays(manifest.model)["reference"]
        arrays = self.arrays = self._arrays(manifest.data)
        self.table = arrays["places"]
        last = self.table[-1]
        if last["id"] >= manifest.next_id or last["recording"] != len(self.recordings) - 1:
            raise ValueError(f"{store.MANIFEST} does not describe its places")
        self.patch_lengths = arrays["patch_lengths"]
        self.jpegs = arrays["thumbnails"]
        pooling = arrays.load(Pooling) if spec.descriptor == "vlad" else None
        self.codebook = Codebook(spec, arrays.load(Whitening), pooling)
        self.calibration = arrays.load(Calibration)
        self.motion = arrays.load(Motion)
        self.route = arrays.load(Route)
        codes = None
        with suppress(ValueError):  # the index is only a cache, and small maps have none
            codes = arrays.load(Codes)
        self.search = Search(arrays, spec, self.route, codes)

    @classmethod
    def open(cls, path: str | Path) -> Map:
        path = expanded(path)
        try:
            while True:
                manifest = store.read_manifest(path)
                try:
                    return cls(path, manifest)
                except (ValueError, OSError, MetriclocError):
                    if store.read_manifest(path) == manifest:  # else a writer has just replaced it
                        raise
        except (ValueError, TypeError, LookupError) as error:
            raise MetriclocError(f"{path}: damaged map: {error}") from error
        except OSError as error:
            raise MetriclocError(f"{error.filename or path}: {error.strerror}") from error

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        """Ascending."""
        return self.table["id"].copy()

    @property
    def positions(self) -> NDArray[np.float64]:
        """(N, 3) metres, in the order of `ids`; NaN for a place with no pose."""
        return self.route.positions

    def load_model(self) -> Model:
        weights = os.pread(self._weights, os.fstat(self._weights).st_size, 0)
        try:
            return saved_model(self._description, weights)
        except (ValueError, SafetensorError) as error:
            raise MetriclocError(f"{self.path}: damaged map: {error}") from error

    def row(self, place_id: int) -> int:
        row = int(np.searchsorted(self.ids, place_id))
        if row == len(self) or self.ids[row] != place_id:
            raise MetriclocError(f"{self.path}: no place has the id {place_id}")
        return row

    def place(self, place_id: int) -> Place:
        return self.place_at(self.row(place_id))

    def place_at(self, row: int) -> Place:
        return place_of(self.table[row], self.recordings, self.manifest.labels)

    def places(self) -> Iterator[Place]:
        return map(self.place_at, range(len(self)))

    @cached_property
    def names(self) -> ImageNames[int]:
        """Place ids by their images' names."""
        return ImageNames((place.recording, place.image, place.id) for place in self.places())

    @cached_property
    def jpeg_offsets(self) -> NDArray[np.int64]:
        """(N + 1,): where each thumbnail starts in `jpegs`."""
        return np.concatenate([[0], np.cumsum(self.table["thumbnail_bytes"], dtype=np.int64)])

    def thumbnail(self, place_id: int) -> Image | None:
        start, stop = self.jpeg_offsets[self.row(place_id) :][:2]
        picture = cv2.imdecode(self.jpegs[start:stop], cv2.IMREAD_COLOR) if stop > start else None
        return None if picture is None else np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))

    def info(self) -> dict[str, Any]:
        manifest = self.manifest
        counts = np.bincount(self.table["recording"]).tolist()
        _, firsts = np.unique(self.table["camera"], return_index=True)
        model = sum(n for name, (n, _) in manifest.files.items() if name.startswith(manifest.model))
        return {
            "path": str(self.path),
            "format": store.FORMAT,
            "places": len(self),
            "labelled_places": len(manifest.labels),
            "model": self.model_name,
            "model_identity": manifest.model_identity,
            "coordinate_frame": self.coordinate_frame,
            "cameras": [name for row in firsts.tolist() if (name := self.place_at(row).camera)],
            "spacing_m": self.spacing,
            "radius_m": self.radius,
            "thumbnails": manifest.thumbnails,
            "model_mb": model / 1e6,
            "places_mb": (self._size - model) / 1e6,
            "recordings": [
                {"name": name, "places": count}
                for name, count in zip(self.recordings, counts, strict=True)
            ],
        }

    def _arrays(self, folder: str) -> Arrays:
        return Arrays(partial(self._file, folder))

    def _file(self, folder: str, name: str) -> Path:
        return store.checked(self.path, self.manifest, f"{folder}/{name}")
