"""Encodes keyframes in chunks, here or on a Dask cluster, and keeps each chunk on disk.

A chunk is named after its pixels and the model, so a build that is run again finds the chunks that
it had finished, and never one of another recording.
"""

from __future__ import annotations

import hashlib
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from metricloc.map.keyframes import Keyframe
from metricloc.matching.units import Floats, Packed, pack, unpack
from metricloc.model.encoder import Encoder, Features
from metricloc.model.weights import Model

CHUNK = 16  # keyframes; also a GPU's batch
_THUMBNAIL_PIXELS = 96 * 72
_THUMBNAIL_QUALITY = 60

Encoded = dict[str, Packed]
Submit = Callable[[NDArray[np.uint8]], "Future[Encoded]"]


@dataclass(frozen=True)
class Part:
    """Consecutive places of a map that is being written, loaded only when their turn comes."""

    count: int
    features: Callable[[], Features]
    thumbnails: Callable[[], bytes]  # JPEG files, end to end


def encode_chunk(encoder: Encoder, pictures: NDArray[np.uint8]) -> Encoded:
    features = vars(encoder.encode(pictures))
    return {name: pack(values) for name, values in features.items() if values is not None}


@contextmanager
def local_workers(model: Model, provider: str, reference: Floats) -> Iterator[tuple[Submit, int]]:
    """How to submit a chunk, and how many may be under way. The next decodes while one encodes."""
    encoder = cache(partial(Encoder, model, provider, batch=CHUNK, reference=reference))
    with ThreadPoolExecutor(1) as thread:
        yield (lambda pictures: thread.submit(encode_chunk, encoder(), pictures)), 1
    encoder.cache_clear()  # fitting the map comes next, and needs the memory


class Staging:
    def __init__(self, folder: Path, identity: str, submit: Submit, ahead: int) -> None:
        self._folder, self._identity = folder, identity
        self._submit, self._ahead = submit, ahead
        self._pending: deque[tuple[Path, bytes, Future[Encoded]]] = deque()
        self.resumed = 0  # keyframes that an earlier run had encoded
        folder.mkdir(exist_ok=True)

    def add(self, chunk: Sequence[Keyframe], thumbnails: Sequence[bytes]) -> tuple[Part, str]:
        """The chunk as a part, which can be loaded after `finish`, and a digest of its pixels."""
        pictures, jpegs = np.stack([keyframe.picture for keyframe in chunk]), b"".join(thumbnails)
        digest = hashlib.sha256(self._identity.encode() + pictures.tobytes()).hexdigest()[:32]
        file = self._folder / f"{digest}-{zlib.crc32(jpegs):08x}.npz"
        if _is_whole(file):
            self.resumed += len(chunk)
        else:
            self._pending.append((file, jpegs, self._submit(pictures)))
        while len(self._pending) > self._ahead:
            self._save_oldest()
        return Part(len(chunk), partial(_features, file), partial(_jpegs, file)), digest

    def finish(self) -> None:
        while self._pending:
            self._save_oldest()

    def discard(self, digests: Set[str]) -> None:
        """Remove chunks that no later run will want."""
        self.finish()
        for file in self._folder.iterdir():
            if file.name.partition("-")[0] in digests:
                file.unlink()

    def _save_oldest(self) -> None:
        file, jpegs, future = self._pending.popleft()
        stored: dict[str, Any] = {**future.result(), "jpegs": np.frombuffer(jpegs, np.uint8)}
        file.unlink(missing_ok=True)  # or a link in a map from elsewhere would be written through
        np.savez(file, **stored)


def thumbnail(keyframe: Keyframe) -> bytes:
    height = max(1, round((_THUMBNAIL_PIXELS / keyframe.aspect) ** 0.5))
    size = max(1, round(height * keyframe.aspect)), height
    small = cv2.resize(keyframe.picture, size, interpolation=cv2.INTER_AREA)
    settings = [cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), settings)[1].tobytes()


def _features(file: Path) -> Features:
    with np.load(file) as stored:
        return Features(**{name: unpack(stored[name]) for name in stored.files if name != "jpegs"})


def _jpegs(file: Path) -> bytes:
    with np.load(file) as stored:
        return bytes(stored["jpegs"])


def _is_whole(file: Path) -> bool:
    """A kill, a full disk or a power cut can leave a file that has its name but not its bytes."""
    try:
        with zipfile.ZipFile(file) as archive:
            return "jpegs.npy" in archive.namelist() and archive.testzip() is None
    except (OSError, zipfile.BadZipFile):
        return False
