"""The map's folder: one writer at a time, and one rename that makes a change real.

`map.json` names a data folder and a model folder, which never change once written. A writer fills
new ones and then replaces `map.json`. Readers that have the old files open keep them.
"""

from __future__ import annotations

import json
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from metricloc.errors import MetriclocError
from metricloc.sources.limits import MAX_TEXT_BYTES, read_whole

FORMAT = 1
MANIFEST = "map.json"
STAGING = ".staging"  # encoded keyframes of a build that has not finished
_LOCK = ".lock"
_DRAFT = ".map.json.new"
_FOLDER = re.compile(r"(data|model)-[0-9a-f]{12}")
_SAMPLED = 4 << 20  # bytes at each end of a file that its checksum covers


@dataclass
class Recording:
    name: str
    digest: str  # of its keyframes' pixels
    mounts: dict[str, list[float]]  # camera -> its pose on the base: x, y, z, qx, qy, qz, qw


@dataclass
class Manifest:
    model: str  # folder
    model_name: str
    model_identity: str
    thumbnails: bool
    data: str = ""  # folder
    coordinate_frame: str | None = None
    spacing: float | None = None  # metres
    next_id: int = 0
    fitted: int = 0  # places that the map had when its codebook was fitted
    recordings: list[Recording] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # place id -> label
    files: dict[str, list[int]] = field(default_factory=dict)  # path -> bytes, checksum


def read_manifest(path: Path) -> Manifest:
    """Raises `MetriclocError` for what is no map or a newer one, and others for damage."""
    if not path.exists():
        raise MetriclocError(f"{path}: no such map; make one with `metricloc map build`")
    if not (path / MANIFEST).is_file():
        if (path / STAGING).is_dir():
            raise MetriclocError(f"{path}: its build has not finished; run the build again")
        raise MetriclocError(f"{path}: not a map, as it has no {MANIFEST}")
    try:
        stored: dict[str, Any] = json.loads(read_whole(inside(path, MANIFEST), MAX_TEXT_BYTES))
        version = stored.pop("format")
        if version > FORMAT:
            raise MetriclocError(
                f"{path}: map format {version} is newer than this metricloc reads ({FORMAT}); "
                f"upgrade metricloc"
            )
        stored["recordings"] = [Recording(**recording) for recording in stored["recordings"]]
        manifest = Manifest(**stored)
        _check(manifest)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{MANIFEST} cannot be read: {error}") from error
    return manifest


def _check(manifest: Manifest) -> None:
    if not (_FOLDER.fullmatch(manifest.data) and _FOLDER.fullmatch(manifest.model)):
        raise ValueError("it names a folder that is not the map's")
    names = [recording.name for recording in manifest.recordings]
    texts = [*names, *manifest.labels.values(), manifest.coordinate_frame or ""]
    numbers = [
        manifest.spacing or 0,
        manifest.fitted,
        *(size for size, _ in manifest.files.values()),
    ]
    numbers += [n for r in manifest.recordings for mount in r.mounts.values() for n in mount]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("a name or label is not text")
    if not all(isinstance(number, int | float) for number in numbers):
        raise ValueError("a number is not one")


def inside(path: Path, name: str) -> Path:
    """A file of the map. A link that leads out of it, or to a device, is damage."""
    file = Path(os.path.realpath(path / name))  # unlike `resolve`, never raises on a loop
    if not file.is_relative_to(path.resolve()):
        raise ValueError(f"{name} lies outside the map")
    if not file.is_file():
        raise ValueError(f"{name} is missing")
    return file


def checked(path: Path, manifest: Manifest, name: str) -> Path:
    """A file of the map that is as it was written."""
    file = inside(path, name)
    if _fingerprint(file) != manifest.files.get(name):
        raise ValueError(f"{name} is cut short or altered")
    return file


def new_folder(path: Path, kind: str) -> Path:
    folder = path / f"{kind}-{secrets.token_hex(6)}"
    folder.mkdir()
    return folder


def has_map_folders(path: Path) -> bool:
    return any(_FOLDER.fullmatch(entry.name) for entry in path.iterdir())


def is_vacant(path: Path) -> bool:
    """Whether a folder holds nothing but what an unfinished build leaves."""
    own = (STAGING, _LOCK, _DRAFT)
    return path.is_dir() and all(e.name in own or _FOLDER.fullmatch(e.name) for e in path.iterdir())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Hold the map's lock. After a failure, the folders that were being filled are removed."""
    made = not path.exists()
    try:
        path.mkdir(parents=True, exist_ok=True)
        with FileLock(path / _LOCK, timeout=0):
            _sweep(path)  # what killed writers left may be what fills the disk
            before = set(path.iterdir())
            try:
                yield
            except BaseException:
                _sweep(path, spared=before)
                with suppress(OSError):
                    (path / STAGING).rmdir()
                if made and {entry.name for entry in path.iterdir()} <= {_LOCK}:
                    shutil.rmtree(path)
                raise
    except Timeout:
        raise MetriclocError(f"{path}: another process is writing this map") from None
    except OSError as error:
        raise MetriclocError(f"{path}: cannot write the map: {error.strerror or error}") from error


def commit(path: Path, manifest: Manifest) -> None:
    """Make `manifest` the map, once everything that it names is safely on the disk."""
    _check(manifest)
    files = {}
    for folder in (manifest.model, manifest.data):
        for file in sorted((path / folder).glob("[!.]*.*")):  # not a file manager's litter
            name = f"{folder}/{file.name}"
            _sync(file)
            files[name] = manifest.files.get(name) or _fingerprint(file)
        _sync(path / folder)
    stored = {"format": FORMAT, **asdict(manifest), "files": files}
    (path / _DRAFT).write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
    _sync(path / _DRAFT)
    _sync(path)
    (path / _DRAFT).replace(path / MANIFEST)
    _sync(path)
    _sweep(path)


def _sweep(path: Path, spared: Set[Path] | None = None) -> None:
    """Remove the data and model folders that are neither in the manifest nor `spared`.

    A manifest that cannot be read may name any of them, so then none goes by default.
    """
    (path / _DRAFT).unlink(missing_ok=True)
    kept = set(spared or ())
    try:
        manifest = read_manifest(path)
        kept |= {path / manifest.data, path / manifest.model}
    except (MetriclocError, ValueError):
        if spared is None and (path / MANIFEST).exists():
            return
    for entry in set(path.iterdir()) - kept:
        if _FOLDER.fullmatch(entry.name):
            shutil.rmtree(entry, ignore_errors=True)


def _fingerprint(file: Path) -> list[int]:
    size = file.stat().st_size
    with file.open("rb") as stream:
        checksum = zlib.crc32(stream.read(_SAMPLED))
        stream.seek(max(size - _SAMPLED, _SAMPLED))
        return [size, zlib.crc32(stream.read(), checksum)]


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
