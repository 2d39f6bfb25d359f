"""sensor_msgs Image and CompressedImage as frames: the one decoder of bags and live topics."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np

from metricloc.errors import ImageError
from metricloc.sources.frame import Frame, Image, Size
from metricloc.sources.images import decompress, samples_to_rgb
from metricloc.sources.pixels import ENCODINGS, BitDepth, to_rgb, unpack

Load = Callable[[Size | None], Image]

DEPTH = "a depth image"
_NOT_PICTURES = (
    (re.compile(r"^(16[us]c1|32fc1|64fc1)\b|compresseddepth"), DEPTH),
    (re.compile(r"\b(h\.?26[45]|hevc|av1|vp[89]|theora|ffmpeg)\b"), "a video stream"),
    (re.compile(r"\bzstd\b"), "a zstd transport packet"),
)


def frame_from_message(message: Any, name: str, depth: BitDepth | None = None) -> Frame:
    """Wrap a message of rclpy or rosbags. Whatever is wrong with it is raised by `load`.

    `depth` is kept by the caller from one frame of a camera to the next.
    """
    depth = depth or BitDepth()
    try:
        if refusal := why_no_picture(message):
            raise ImageError(refusal)
        load = _raw(message, depth) if hasattr(message, "encoding") else _packed(message, depth)
    except ImageError as error:
        load = partial(refuse, str(error))
    return Frame(
        name,
        partial(_named, name, load),
        stamp_ns(message.header) or None,
        camera=frame_id(message.header.frame_id),
    )


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def frame_id(name: str) -> str:
    """ROS 1 allows a leading slash, which means nothing."""
    return name.lstrip("/")


def why_no_picture(message: Any) -> str | None:
    """What a message holds instead of a picture, going by its encoding or format."""
    raw = hasattr(message, "encoding")
    stated = (message.encoding if raw else message.format).strip()
    for pattern, kind in _NOT_PICTURES:
        if pattern.search(stated.lower()):
            return f"{kind} ({stated}), not a camera picture"
    if raw and stated.lower() not in ENCODINGS:
        return f"unknown encoding {stated!r}"
    if not raw and bytes(message.data[:4]) == b"\0\0\0\1":
        return "a video stream (H.264 or H.265), not a camera picture"
    return None


def refuse(reason: str, at_least: Size | None = None) -> Image:
    """The `load` of a frame that is already known to be unusable."""
    raise ImageError(reason)


def _named(name: str, load: Load, at_least: Size | None = None) -> Image:
    try:
        return load(at_least)
    except (ImageError, cv2.error) as error:
        raise ImageError(f"frame {name}: {' '.join(str(error).split())}") from None


def _raw(message: Any, depth: BitDepth) -> Load:
    encoding = ENCODINGS[message.encoding.strip().lower()]
    samples = unpack(
        message.data, encoding, message.width, message.height, message.step, message.is_bigendian
    )
    # Observed now, so that the result does not depend on which frames are loaded, or where.
    return partial(to_rgb, samples, encoding, depth.observe(samples))


def _packed(message: Any, depth: BitDepth) -> Load:
    return partial(_decode_packed, bytes(message.data), message.format.lower(), depth)


def _decode_packed(data: bytes, stated: str, depth: BitDepth, at_least: Size | None) -> Image:
    """`stated` is like "rgb8; jpeg compressed bgr8": the camera's encoding, then the payload's."""
    original = stated.partition(";")[0].strip()
    mosaic = ENCODINGS.get(original) if original.startswith("bayer") else None
    samples = decompress(data, None if mosaic else at_least)
    if mosaic and samples.shape[2] == 1:
        return to_rgb(samples, mosaic, depth.observe(samples), at_least)
    image = samples_to_rgb(samples, depth, at_least)
    # The transport hands its payload to OpenCV, which takes it for BGR whatever it is.
    return np.ascontiguousarray(image[..., ::-1]) if "compressed rgb" in stated else image
