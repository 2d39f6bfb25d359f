"""Gives the rows of a pose file to the frames that they belong to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path

from metricloc.errors import MetriclocError
from metricloc.sources.frame import Frame, Source
from metricloc.sources.names import ImageNames, belong_to
from metricloc.sources.pose_columns import nanoseconds
from metricloc.sources.pose_file import PoseFile
from metricloc.sources.table import read_text
from metricloc.sources.trajectory import SECOND

Attach = Callable[[int, Frame], Frame]
"""Completes the frame of that number."""

_STAMP = re.compile(r"\d{9,10}\.\d+|(?<!\d)1\d{9}(?:\d{3}){0,3}(?!\d)|^\d+\.\d+$", re.ASCII)


def pose_images(source: Source, images: Sequence[Path], file: PoseFile) -> Source:
    if file.columns.has("image"):
        attach = _by_name(file, [image.name for image in images], images[0].parent, source)
    elif file.columns.has("time"):
        stamps = _image_stamps(images, file)
        attach = _by_time(file, (min(stamps), max(stamps)), stamps)
    else:
        attach = _by_order(file, len(images), [image.stem for image in images])
    return _attached(source, file, attach)


def pose_recording(source: Source, file: PoseFile, span: tuple[int, int]) -> Source:
    """For a bag or video whose stamps run over `span`. Its frames' names are their numbers."""
    if file.columns.has("time"):
        attach = _by_time(file, span)
    elif file.columns.has("image"):
        attach = _by_name(file, [str(n) for n in range(source.count or 0)], source.path, source)
    else:
        attach = _by_order(file, source.count or 0)
    return _attached(source, file, attach)


def _attached(source: Source, file: PoseFile, attach: Attach) -> Source:
    frames = partial(_each, source.frames, attach)
    frame = file.coordinate_frame or source.coordinate_frame  # a file may hold only labels
    return replace(source, frames=frames, coordinate_frame=frame)


def _each(frames: Callable[[], Iterator[Frame]], attach: Attach) -> Iterator[Frame]:
    return (attach(number, frame) for number, frame in enumerate(frames()))


def _from_rows(file: PoseFile, rows: dict[int, int]) -> Attach:
    """`rows` maps frame numbers to row numbers. Only what the frames need is kept."""
    facts = {
        number: (file.poses[row], file.columns.text(file.columns.table.rows[row], "label"))
        for number, row in rows.items()
    }

    def attach(number: int, frame: Frame) -> Frame:
        pose, label = facts.get(number, (None, ""))
        return replace(frame, pose=pose or frame.pose, label=label)

    return attach


def _by_name(file: PoseFile, names: Sequence[str], folder: Path, source: Source) -> Attach:
    table, own = file.columns.table, folder.resolve().name
    known = ImageNames((own, name, number) for number, name in enumerate(names))
    typed = [file.columns.text(row, "image") for row in table]
    rows: dict[int, int] = {}
    absent = []
    for index in compress(range(len(table)), belong_to(own, typed)):
        row, name = table.rows[index], typed[index]
        if not name:
            raise table.error(row, "the image's name is empty")
        if (number := known.find(name, table.where(row))) is None:
            absent.append(name)
        elif file.poses[(first := rows.setdefault(number, index))] != file.poses[index]:
            raise table.error(row, f"{name} has another pose on line {table.rows[first].line}")
    if not rows:
        raise MetriclocError(
            f"{file.path}: it names no image of {source.path}: it has {typed[0]!r}, "
            f"where the first is {names[0] if names else 'missing'!r}"
        )
    if absent and source.path.is_dir():
        source.notes.append(
            f"{file.path}: no image for {len(absent)} of its rows, such as {absent[0]}"
        )
    return _from_rows(file, rows)


def _by_order(file: PoseFile, count: int, stems: Sequence[str] = ()) -> Attach:
    if count == len(file.poses):
        return _from_rows(file, {number: number for number in range(count)})
    # KITTI numbers its images from 000000, so any subset of them still finds its rows.
    if stems and all(re.fullmatch(r"\d{6}", s) and int(s) < len(file.poses) for s in stems):
        return _from_rows(file, dict(enumerate(map(int, stems))))
    raise MetriclocError(
        f"{file.path}: {len(file.poses)} poses for {count} frames, and no image or time column "
        "to match them by"
    )


def _by_time(file: PoseFile, span: tuple[int, int], stamps: Sequence[int] = ()) -> Attach:
    trajectory = file.trajectory()
    first, last = trajectory.span
    if last < span[0] - SECOND or first > span[1] + SECOND:
        raise MetriclocError(
            f"{file.path}: its poses run from {first / SECOND:.1f} to {last / SECOND:.1f} s, but "
            f"the frames from {span[0] / SECOND:.1f} to {span[1] / SECOND:.1f} s"
        )

    def attach(number: int, frame: Frame) -> Frame:
        stamp = stamps[number] if stamps else frame.stamp_ns
        return replace(frame, stamp_ns=stamp, pose=None if stamp is None else trajectory.at(stamp))

    return attach


def _image_stamps(images: Sequence[Path], file: PoseFile) -> list[int]:
    """From the images' names, as in TUM and EuRoC, or from KITTI's times.txt."""
    numerals = [match[0] for image in images if (match := _STAMP.search(image.stem))]
    folder = images[0].resolve().parent
    for times in (folder / "times.txt", folder.parent / "times.txt"):
        if len(numerals) != len(images) and times.is_file():
            numerals = re.findall(r"(?m)^\s*(\d+\.?\d*(?:[eE][+-]?\d\d?)?)\s*$", read_text(times))
    stamps = [stamp for stamp in map(nanoseconds, numerals) if stamp is not None]
    if len(stamps) != len(images):
        raise MetriclocError(
            f"{file.path}: its poses go by time, but the images have no stamps; name them by "
            "their stamps, add a times.txt with a line for each, or add an image column"
        )
    return stamps
