"""Video files, through FFmpeg's libraries."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from metricloc.errors import ImageError, MetriclocError
from metricloc.sources.frame import Frame, Image, Size, Source
from metricloc.sources.limits import check_pixels
from metricloc.sources.messages import refuse
from metricloc.sources.pixels import shrink
from metricloc.sources.pose_file import PoseFile
from metricloc.sources.posing import pose_recording
from metricloc.sources.trajectory import SECOND

# Playlists and scripts are left out, as they make FFmpeg open other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mpegvideo,m4v,flv,asf,ogg,mxf,h264,hevc,mjpeg,gif,ivf"
_USUAL_RATE = 25
_SLACK = SECOND // 4  # by which sound may outlast the pictures


def open_video(path: Path, poses: PoseFile | None) -> Source:
    """Stamps count from the first frame."""
    with _opened(path) as (container, stream):
        count = stream.frames or None
        if poses:  # matching needs the true count, which many containers do not state
            count = sum(1 for packet in container.demux(stream) if packet.size)
        length = round((count or 0) / (stream.guessed_rate or _USUAL_RATE) * SECOND)
        length = max(length, _length(container, stream))
    notes: list[str] = []
    source = Source(path, partial(_frames, path, notes), count, True, notes=notes)
    return pose_recording(source, poses, (0, length)) if poses else source


def _length(container: Any, stream: Any) -> int:
    """Nanoseconds, as the file states them, or 0."""
    if stream.duration:
        return round(stream.duration * stream.time_base * SECOND)
    return int(container.duration or 0) * SECOND // av.time_base


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    if not path.stat().st_size:
        raise MetriclocError(f"{path}: the file is empty")
    try:
        with (
            path.open("rb") as file,
            av.open(file, options={"format_whitelist": _CONTAINERS}) as container,
        ):
            if not container.streams.video or not container.streams.video[0].codec_context:
                raise MetriclocError(f"{path}: the file holds no video that can be decoded")
            stream = container.streams.video[0]
            check_pixels(stream.codec_context.width, stream.codec_context.height)
            yield container, stream
    except (av.FFmpegError, UnicodeDecodeError):
        raise MetriclocError(
            f"{path}: not an image, bag or video that can be read; it may be damaged or unfinished"
        ) from None
    except ImageError as error:
        raise MetriclocError(f"{path}: {error}") from None
    except OSError as error:
        raise MetriclocError(f"{path}: {error.strerror}") from None


def _frames(path: Path, notes: list[str]) -> Iterator[Frame]:
    with _opened(path) as (container, stream):
        period = SECOND / (stream.guessed_rate or _USUAL_RATE)
        start, stamp, number, damaged = None, 0, -1, False
        for number, picture in enumerate(_decode(container, stream)):
            if picture is None or picture.is_corrupt:
                damaged = True
                reason = f"{path}: frame {number} is damaged"
                yield Frame(str(number), partial(refuse, reason))
                continue
            stamp = round(number * period)
            if picture.pts is not None:
                start = picture.pts if start is None else start
                stamp = round((picture.pts - start) * stream.time_base * SECOND)
            yield Frame(str(number), _Picture(picture), stamp)
        if number < 0:
            raise MetriclocError(f"{path}: the video has no frames")
        stated = max(_length(container, stream), stream.frames * period)
        end = stamp + period + (start or 0) * stream.time_base * SECOND
        note = f"{path} is damaged or truncated; what can be decoded is read"
        if (damaged or end < 0.9 * stated - _SLACK) and note not in notes:
            notes.append(note)


def _decode(container: Any, stream: Any) -> Iterator[Any]:
    """Pictures in order, and None for each that is lost, so that the rest keep their numbers."""
    stream.codec_context.thread_type = "SLICE"  # frame threads would hide the errors
    try:
        for packet in container.demux(stream):
            try:
                yield from [None] if packet.is_corrupt else packet.decode()
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None


class _Picture:
    """A `Frame.load` that converts to RGB only when called, or when sent to another process."""

    def __init__(self, picture: Any) -> None:
        self._picture = picture
        self._lock = threading.Lock()  # a PyAV frame has one converter

    def __call__(self, at_least: Size | None = None) -> Image:
        with self._lock:
            pixels = self._picture.to_ndarray(format="rgb24")
        # Phones store the sensor's rows, and how far to turn them.
        turned = round(self._picture.rotation / 90)
        size = (at_least[1], at_least[0]) if at_least and turned % 2 else at_least
        return np.ascontiguousarray(np.rot90(shrink(pixels, size), turned))

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (shrink, self())
