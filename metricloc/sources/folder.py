"""A folder of photos, or one photo."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.frame import Frame, Source
from metricloc.sources.geotags import read_geotags
from metricloc.sources.images import decode_file
from metricloc.sources.listing import BAG_SUFFIXES, UNREAD_PHOTOS, VIDEO_SUFFIXES, list_files
from metricloc.sources.pose_file import PoseFile, read_pose_file
from metricloc.sources.posing import pose_images

_POSE_FILE = "poses.csv"


def open_images(path: Path, images: Sequence[Path], poses: PoseFile | None) -> Source:
    """Poses come from the given file, or else poses.csv, the names or EXIF, in that order."""
    unread = list_files(path, UNREAD_PHOTOS) if path.is_dir() else []
    if not images:
        raise MetriclocError(f"{path}: the folder has no images{_hint(path, unread)}")
    source = Source(path, partial(_frames, images, [None] * len(images)), len(images), False)
    if unread:
        source.notes.append(
            f"{path}: {len(unread)} photos like {unread[0].name} are left out; export as JPEG"
        )
    if poses is None and path.is_dir():
        beside = [
            file for file in list_files(path, [_POSE_FILE]) if file.name.lower() == _POSE_FILE
        ]
        poses = read_pose_file(beside[0]) if beside else None
    tags = None if poses and poses.coordinate_frame else read_geotags(images)
    if tags:
        source.frames = partial(_frames, images, tags.poses)
        source.coordinate_frame = tags.coordinate_frame
    return pose_images(source, images, poses) if poses else source


def _frames(images: Sequence[Path], poses: Sequence[Pose | None]) -> Iterator[Frame]:
    for image, pose in zip(images, poses, strict=True):
        # A name that is not valid UTF-8 could be neither printed nor stored.
        name = image.name.encode(errors="surrogateescape").decode(errors="backslashreplace")
        yield Frame(name, partial(decode_file, image.absolute()), pose=pose)


def _hint(folder: Path, unread: Sequence[Path]) -> str:
    if unread:
        return f" that can be read; export {unread[0].name} and its like as JPEG"
    inside = [child for child in sorted(folder.iterdir()) if child.is_dir()]
    inside += list_files(folder, (*VIDEO_SUFFIXES, *BAG_SUFFIXES))
    names = [child.name for child in inside if not child.name.startswith(".")]
    return f"; name one of its entries instead, such as {', '.join(names[:4])}" if names else ""
