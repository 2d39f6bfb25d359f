"""Tells what kind of recording a path is, and opens it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

from metricloc.errors import MetriclocError
from metricloc.paths import expanded
from metricloc.sources.folder import open_images
from metricloc.sources.frame import Frame, Source
from metricloc.sources.listing import (
    BAG_SUFFIXES,
    IMAGE_SUFFIXES,
    UNREAD_PHOTOS,
    list_files,
    list_images,
)
from metricloc.sources.pose_file import read_pose_file


def open_source(
    path: str | Path, topic: str | None = None, poses: str | Path | None = None
) -> Source:
    """Open a bag, a video, a folder of images or one image.

    `topic` chooses among a bag's cameras, and means nothing to the other kinds. `poses` is a pose
    file or, for a bag, the name of a topic or TF frame.
    """
    try:
        source = _open(expanded(path), topic, poses)
    except OSError as error:
        raise MetriclocError(f"{error.filename or path}: {error.strerror}") from None
    if source.coordinate_frame:
        source.frames = partial(_counting_unposed, source.frames, source.path, source.notes)
    return source


def open_sources(
    paths: Sequence[Path], topic: str | None = None, poses: Sequence[str] | None = None
) -> list[Source]:
    """`poses` has one entry for all the paths, or one for each."""
    check_pose_count(paths, poses)
    each = cycle(poses or [None])
    return [open_source(path, topic, next(each)) for path in paths]


def check_pose_count(paths: Sequence[Path], poses: Sequence[str] | None) -> None:
    if poses and len(poses) not in (1, len(paths)):
        raise MetriclocError(
            f"--poses is given {len(poses)} times: give it once, or once a recording"
        )


def _open(path: Path, topic: str | None, poses: str | Path | None) -> Source:
    if not path.exists():
        raise MetriclocError(f"{path}: no such file or folder")
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir():
        images, stored = list_images(path), list_files(path, BAG_SUFFIXES)
        described = (path / "metadata.yaml").exists()
        is_bag = (bool(stored) and described) or (not images and (bool(stored) or described))
    elif path.suffix.lower() in UNREAD_PHOTOS:  # FFmpeg would take one tile of it for a video
        raise MetriclocError(f"{path}: this kind of photo is not read; export it as JPEG")
    elif path.is_file():
        images = [path] if path.suffix.lower() in IMAGE_SUFFIXES else []
        is_bag = path.name.lower().endswith(BAG_SUFFIXES)
    else:
        raise MetriclocError(f"{path}: not a regular file or folder")
    pose_path = expanded(poses) if poses else None
    # Bags and videos are imported late: their libraries take longer to load than a photo does.
    if is_bag:
        from metricloc.sources.bag_source import open_bag_source

        if pose_path and pose_path.is_file():
            return open_bag_source(path, topic, read_pose_file(pose_path))
        return open_bag_source(path, topic, str(poses) if poses else None)
    pose_file = read_pose_file(pose_path) if pose_path else None
    if images or path.is_dir():
        return open_images(path, images, pose_file)
    from metricloc.sources.video import open_video

    return open_video(path, pose_file)


def _counting_unposed(
    frames: Callable[[], Iterator[Frame]], path: Path, notes: list[str]
) -> Iterator[Frame]:
    total, unposed, example = 0, 0, ""
    for frame in frames():
        total += 1
        if frame.pose is None:
            unposed, example = unposed + 1, example or frame.name
        yield frame
    note = f"{path}: {unposed} of {total} frames have no pose; the first is {example}"
    if unposed and note not in notes:
        notes.append(note)
