"""Building a map from recordings, and adding recordings to one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from tqdm import tqdm

from metricloc.errors import MetriclocError
from metricloc.map import store
from metricloc.map.arrays import Arrays
from metricloc.map.edit import editing, parts_of, rewrite
from metricloc.map.keyframes import Tally, keyframes
from metricloc.map.known import Known
from metricloc.map.reader import Map
from metricloc.map.staging import CHUNK, Part, Staging, Submit, local_workers, thumbnail
from metricloc.map.table import Table, joined, pose_numbers, table_of
from metricloc.matching.units import Floats
from metricloc.model.encoder import reference_output
from metricloc.model.options import AUTO
from metricloc.model.spec import DEFAULT_MODEL, ModelSpec
from metricloc.model.weights import Model, load_model
from metricloc.paths import expanded
from metricloc.sources.frame import Source, is_odometric
from metricloc.sources.opening import open_source

Sources = str | Path | Source | Iterable[str | Path | Source]

# Fitting takes time for every place, so a large map is fitted afresh only as it outgrows its fit.
_LARGE = 1_000  # places
_OUTGROWN = 1.25


@dataclass(frozen=True)
class BuildReport:
    places: int  # new ones
    frames: int
    skipped: int  # unreadable frames, and blank photos
    notes: tuple[str, ...]


def build_map(
    sources: Sources,
    output: str | Path,
    *,
    model: str | Path | Model = DEFAULT_MODEL,
    thumbnails: bool = True,
    overwrite: bool = False,
    provider: str = AUTO,
    progress: bool = False,
    scheduler: str | None = None,
) -> BuildReport:
    """Make the map `output`. Run again after an interruption, it goes on where it stopped.

    `model` is a name or a folder. `scheduler` is the address of a Dask cluster to encode on.
    """
    path, opened = expanded(output), _open_all(sources)
    _check_frames(opened, [])
    _check_output(path, overwrite)
    loaded = model if isinstance(model, Model) else load_model(model)
    with store.writing(path):
        _check_output(path, overwrite)  # another writer may have finished meanwhile
        folder, reference = store.new_folder(path, "model"), reference_output(loaded)
        draft = _Draft(path, store.Manifest(folder.name, loaded.name, loaded.identity, thumbnails))
        draft.manifest.coordinate_frame = opened[0].coordinate_frame
        (path / store.STAGING).mkdir(exist_ok=True)  # marks the folder as an unfinished build
        loaded.save(folder)
        Arrays(lambda name: folder / name)["reference"] = reference
        workers = _workers(loaded, provider, reference, scheduler)
        return draft.complete(opened, loaded.spec, workers, progress)


def add_recordings(
    map_path: str | Path,
    sources: Sources,
    *,
    model: str | Path | Model | None = None,
    provider: str = AUTO,
    progress: bool = False,
    scheduler: str | None = None,
) -> BuildReport:
    """Add places to a map. The old ones keep their ids and are not encoded again."""
    opened = _open_all(sources)
    with editing(map_path) as old:
        _check_frames(opened, [(old.path, old.coordinate_frame)])
        own = old.load_model()
        other = load_model(model) if isinstance(model, str | Path) else model or own
        if other.identity != own.identity:
            raise MetriclocError(
                f"{old.path}: built with {own.name} ({own.identity}), not {other.name} "
                f"({other.identity}); build a new map to change the model"
            )
        draft = _Draft(old.path, old.manifest, old)
        workers = _workers(own, provider, old.reference, scheduler)
        return draft.complete(opened, own.spec, workers, progress)


class _Draft:
    """The next state of a map, while its writer holds the lock."""

    def __init__(self, path: Path, manifest: store.Manifest, old: Map | None = None) -> None:
        self.path, self.manifest, self.old = path, manifest, old
        self.tables: list[Table] = [old.table] if old else []
        self.parts: list[Part] = []  # the new places
        self.known = Known(old)

    def complete(
        self,
        sources: Sequence[Source],
        spec: ModelSpec,
        workers: AbstractContextManager[tuple[Submit, int]],
        progress: bool,
    ) -> BuildReport:
        tally, first_id = Tally(), self.manifest.next_id
        with workers as (submit, ahead):
            staging = Staging(
                self.path / store.STAGING, self.manifest.model_identity, submit, ahead
            )
            for source in sources:
                title = f"Encoding {source.path.name}"
                with tqdm(
                    None, title, source.count, False, unit="frame", disable=not progress
                ) as bar:
                    tally.on_frame = bar.update
                    self._record(source, spec, staging, tally)
                tally.notes += source.notes
            staging.finish()
        self._write(spec, progress)
        if staging.resumed:
            tally.notes.append(f"{staging.resumed} places were already encoded")
        places = self.manifest.next_id - first_id
        return BuildReport(places, tally.frames, tally.skipped, tuple(tally.notes))

    def _write(self, spec: ModelSpec, progress: bool) -> None:
        table, parts, base = joined(self.tables), self.parts, self.old
        fitted = self.manifest.fitted
        if base and (fitted < _LARGE or len(table) > _OUTGROWN * fitted):
            parts, base = parts_of(base, 0, len(base)) + parts, None
        rewrite(self.path, self.manifest, spec, table, parts, progress, base)

    def _record(self, source: Source, spec: ModelSpec, staging: Staging, tally: Tally) -> None:
        manifest, digest, staged = self.manifest, hashlib.sha256(), set[str]()
        first_id, tally.cause = manifest.next_id, ""
        name, stream = self._name(source), keyframes(source, spec, tally)
        while chunk := list(islice(stream, CHUNK)):
            jpegs = [thumbnail(keyframe) if manifest.thumbnails else b"" for keyframe in chunk]
            # Two drives in a simulator may well begin with the same frame.
            if not source.is_sequence and (repeat := self.known.repeat(chunk, jpegs, name)):
                staging.discard(staged)
                raise MetriclocError(f"{source.path}: {repeat}; give a folder of new photos only")
            part, pixels = staging.add(chunk, jpegs)
            staged.add(pixels)
            self.parts.append(part)
            self.tables.append(table_of(chunk, manifest.next_id, len(manifest.recordings), jpegs))
            digest.update(pixels.encode() + self.tables[-1]["pose"].tobytes())
            for place_id, keyframe in enumerate(chunk, manifest.next_id):
                if keyframe.frame.label:
                    manifest.labels[str(place_id)] = keyframe.frame.label
            manifest.next_id += len(chunk)
        if manifest.next_id == first_id:
            cause = tally.cause or "each is blank, dark or without a pose"
            raise MetriclocError(f"{source.path}: no usable frame ({cause})")
        for known in manifest.recordings:
            if known.digest == digest.hexdigest():
                staging.discard(staged)
                raise MetriclocError(f"{source.path}: already in the map, as {known.name}")
        mounts = {camera: pose_numbers(pose) for camera, pose in source.mounts.items()}
        manifest.recordings.append(store.Recording(name, digest.hexdigest(), mounts))

    def _name(self, source: Source) -> str:
        taken = {recording.name for recording in self.manifest.recordings}
        stem = source.path.resolve().name
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        return next(name for name in names if name not in taken)


def _open_all(sources: Sources) -> list[Source]:
    given = [sources] if isinstance(sources, str | Path | Source) else list(sources)
    if not given:
        raise MetriclocError("no recording was given")
    return [source if isinstance(source, Source) else open_source(source) for source in given]


def _check_output(path: Path, overwrite: bool) -> None:
    if (path / store.MANIFEST).exists() and store.has_map_folders(path):
        if not overwrite:
            raise MetriclocError(f"{path}: a map is already there; use `map add`, or --overwrite")
    elif path.exists() and not store.is_vacant(path):
        raise MetriclocError(f"{path}: exists and is not a map; choose another name")


def _check_frames(sources: Sequence[Source], known: list[tuple[Path, str | None]]) -> None:
    (first, frame), *others = known + [(source.path, source.coordinate_frame) for source in sources]
    for path, other in others:
        if other != frame:
            ours, theirs = (f"poses in {name!r}" if name else "no poses" for name in (other, frame))
            raise MetriclocError(
                f"{path}: has {ours}, but {first} has {theirs}; a map has one coordinate frame"
            )
        if frame and is_odometric(frame):
            raise MetriclocError(
                f"{path}: its {frame!r} starts anew with each recording, so it is not the "
                f"coordinate frame of {first}; give poses in a fixed frame with --poses"
            )


def _workers(
    model: Model, provider: str, reference: Floats, scheduler: str | None
) -> AbstractContextManager[tuple[Submit, int]]:
    if scheduler is None:
        return local_workers(model, provider, reference)
    from metricloc.map.cluster import cluster_workers

    return cluster_workers(scheduler, model, provider, reference)
