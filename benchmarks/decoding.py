"""Message to RGB picture, for each family of encodings, in full and reduced for the encoder."""

from __future__ import annotations

import statistics
import time
import timeit
from functools import partial
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from metricloc.sources.frame import Image, Size
from metricloc.sources.messages import frame_from_message
from metricloc.sources.pixels import ENCODINGS

SIZES = {"480p": (640, 480), "1080p": (1920, 1080)}
AT_LEAST = (200, 160)
FAMILIES = (
    *("rgb8", "bgr8", "bgra8", "mono8", "mono16", "bayer_rggb8", "bayer_rggb16"),
    *("yuyv", "nv12", "nv24", "jpeg", "png"),
)


def picture(size: Size) -> Image:
    """Synthetic, with detail at every scale, so that it compresses about as a photo does."""
    random = np.random.default_rng(0)
    layers = [
        cv2.resize(random.normal(0, 18, (size[1] >> n, size[0] >> n, 3)), size) for n in range(1, 8)
    ]
    return (128 + np.sum(layers, axis=0)).clip(0, 255).astype(np.uint8)


def message(image: Image, family: str) -> Any:
    header = SimpleNamespace(stamp=SimpleNamespace(sec=1, nanosec=0), frame_id="camera")
    if family not in ENCODINGS:
        quality = [cv2.IMWRITE_JPEG_QUALITY, 85] if family == "jpeg" else []
        data = cv2.imencode(f".{family}", image, quality)[1].tobytes()
        return SimpleNamespace(header=header, format=family, data=data)
    # The time of a raw conversion does not depend on the values, so any bytes serve.
    encoding, (height, width) = ENCODINGS[family], image.shape[:2]
    step = width * encoding.channels * encoding.sample_bytes
    data = np.resize(image, int(step * height * encoding.rows)).tobytes()
    return SimpleNamespace(
        header=header, encoding=family, width=width, height=height, step=step, is_bigendian=0,
        data=data,
    )  # fmt: skip


def decode(sample: Any, at_least: Size | None) -> Image:
    return frame_from_message(sample, "0").load(at_least)


def main() -> None:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    pictures = [picture(size) for size in SIZES.values()]
    heads = [f"{name} {kind} (ms)" for name in SIZES for kind in ("full", "reduced")]
    print(f"| Encoding | {' | '.join(heads)} |\n|---|{'---:|' * len(heads)}")
    for family in FAMILIES:
        samples = [message(image, family) for image in pictures]
        runs = [partial(decode, sample, size) for sample in samples for size in (None, AT_LEAST)]
        timers = [timeit.Timer(run, timer=time.thread_time) for run in runs]
        seconds = [statistics.median(timer.repeat(21, 1)) for timer in timers]
        print(f"| {family} | {' | '.join(f'{1000 * value:.1f}' for value in seconds)} |")
    cv2.setNumThreads(threads)


if __name__ == "__main__":
    main()
