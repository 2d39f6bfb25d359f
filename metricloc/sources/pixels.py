"""Raw ROS image encodings to RGB, with the OpenCV conversions that cv_bridge uses."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from metricloc.errors import ImageError
from metricloc.sources.frame import Image, Size
from metricloc.sources.limits import check_pixels

Samples = NDArray[Any]
"""(rows, columns, channels), uint8 or uint16, in the layout of its encoding."""


class Encoding(NamedTuple):
    channels: int
    sample_bytes: int
    to_rgb: int | None  # OpenCV's conversion code
    rows: float = 1.0  # stored rows per picture row: planar YUV keeps its chroma below the luma
    interleaved: bool = False  # neighbouring samples differ in kind, so they cannot be averaged


_PLAIN = {
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
}
# OpenCV names a pattern after its second row and column, and ROS after its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
ENCODINGS = {
    **{
        f"{name}{8 * size}": Encoding(channels, size, code)
        for name, (channels, code) in _PLAIN.items()
        for size in (1, 2)
    },
    **{
        f"bayer_{name}{8 * size}": Encoding(1, size, code, interleaved=True)
        for name, code in _BAYER.items()
        for size in (1, 2)
    },
    "uyvy": Encoding(2, 1, cv2.COLOR_YUV2RGB_UYVY, interleaved=True),
    "yuyv": Encoding(2, 1, cv2.COLOR_YUV2RGB_YUY2, interleaved=True),
    "nv12": Encoding(1, 1, cv2.COLOR_YUV2RGB_NV12, 1.5, interleaved=True),
    "nv21": Encoding(1, 1, cv2.COLOR_YUV2RGB_NV21, 1.5, interleaved=True),
    "nv24": Encoding(1, 1, None, 3.0, interleaved=True),
}
# The generic types state no channel order. They come from OpenCV matrices, which are BGR.
_ALIASES = {
    "yuv422": "uyvy",
    "yuv422_yuy2": "yuyv",
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc3": "bgr16",
    "16uc4": "bgra16",
}
ENCODINGS.update({alias: ENCODINGS[name] for alias, name in _ALIASES.items()})

# Limited-range BT.601, as in OpenCV's other YUV conversions. It has none for NV24.
_YUV = np.array([[1.164, 0.0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0.0]])
_YUV_TO_RGB = np.column_stack([_YUV, -_YUV @ (16, 128, 128)])


class BitDepth:
    """How many of its 16 bits one camera uses: 10, 12, 14 or 16. No message says so.

    The brightest of the recent frames decides, so that a dark frame stays dark and the picture
    does not flicker, while one frame of garbage is forgotten in time.
    """

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=300)

    def observe(self, samples: Samples) -> int:
        if samples.itemsize == 1:
            return 8
        # Odd strides meet every colour of a mosaic. The quantile passes over hot pixels, and
        # over the counters that some cameras write into the first pixels.
        rows, columns = (side // 64 | 1 for side in samples.shape[:2])
        sparse = samples[rows // 2 :: rows, columns // 2 :: columns].ravel()
        rank = sparse.size - 1 - sparse.size // 1000
        used = int(np.partition(sparse, rank)[rank]).bit_length()
        self._recent.append(max(10, used + used % 2))
        return max(self._recent)


def unpack(
    data: Any, encoding: Encoding, width: int, height: int, step: int, big_endian: bool
) -> Samples:
    """View a message's buffer without its row padding. Nothing is copied."""
    check_pixels(width, height)
    buffer = np.frombuffer(data, np.uint8)
    row = width * encoding.channels * encoding.sample_bytes
    step = step or row
    if encoding.rows > 1 and buffer.size == step * height:
        # To keep size == step * height, drivers count the chroma into one or the other.
        if step >= row * encoding.rows:
            step = int(step / encoding.rows)
        elif height % 3 == 0:
            height = int(height / encoding.rows)
    if step < row:
        raise ImageError(f"step is {step}, but a row of {width} pixels takes {row} bytes")
    halved_across = encoding.channels == 2 or encoding.rows == 1.5
    if (halved_across and width % 2) or (encoding.rows == 1.5 and height % 2):
        raise ImageError(f"{width} x {height} is odd, which subsampled YUV cannot be")
    rows = int(height * encoding.rows)
    if buffer.size < (needed := step * rows - (step - row)):
        raise ImageError(f"the image is truncated: {buffer.size} of {needed} bytes")
    if encoding == ENCODINGS["nv24"]:  # its chroma rows are twice as long, padding included
        if buffer.size < step * rows:
            raise ImageError(f"the image is truncated: {buffer.size} of {step * rows} bytes")
        return _nv24_planes(buffer, width, height, step)
    size = encoding.sample_bytes
    return np.ndarray(
        (rows, width, encoding.channels),
        f"{'>' if big_endian else '<'}u{size}",
        buffer,
        strides=(step, encoding.channels * size, size),
    )


def _nv24_planes(buffer: NDArray[np.uint8], width: int, height: int, step: int) -> Samples:
    if step == width:
        return buffer[: 3 * height * width].reshape(-1, width, 1)
    luma = buffer[: step * height].reshape(height, step)[:, :width]
    chroma = buffer[step * height : 3 * step * height].reshape(height, -1)[:, : 2 * width]
    return np.concatenate([luma, chroma.reshape(-1, width)])[..., None]


def to_rgb(samples: Samples, encoding: Encoding, bits: int, at_least: Size | None) -> Image:
    """Convert, and reduce as early as the encoding allows, so that less is left to convert."""
    pixels = np.require(samples, samples.dtype.newbyteorder("="), "A")  # native and aligned
    if not encoding.interleaved:
        pixels = shrink(pixels, at_least)
    if bits > 8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1))
    if encoding == ENCODINGS["nv24"]:
        height, width = len(pixels) // 3, pixels.shape[1]
        planes = pixels[:height], pixels[height:].reshape(height, width, 2)
        pixels = cv2.transform(shrink(cv2.merge(planes), at_least), _YUV_TO_RGB)
    elif encoding.to_rgb is not None:
        pixels = cv2.cvtColor(pixels, encoding.to_rgb)
    return np.require(shrink(pixels, at_least), np.uint8, ["C", "W", "O"])  # never the message's


def shrink(pixels: Samples, at_least: Size | None = None) -> Samples:
    """Halve for as long as the result is no smaller than `at_least`.

    Each pixel is the mean of those it replaces, so fine texture does not alias. Halving is the
    one factor for which OpenCV's area filter is vectorised.
    """
    while at_least:
        height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
        if width < max(at_least[0], 1) or height < max(at_least[1], 1):
            break
        even = pixels[: 2 * height, : 2 * width]
        pixels = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return pixels
