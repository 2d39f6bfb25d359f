"""JPEG, PNG and the other picture formats, from files and from messages.

Pillow decodes them because it reads the size before the pixels, and fails on a truncated JPEG
where OpenCV returns a half-grey picture and writes to standard error.
"""

from __future__ import annotations

import ctypes
import re
import warnings
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from metricloc.errors import ImageError
from metricloc.sources.frame import Image, Size
from metricloc.sources.limits import MAX_IMAGE_BYTES, MAX_PIXELS, check_pixels, read_whole
from metricloc.sources.pixels import ENCODINGS, BitDepth, Samples, to_rgb

# Pillow's own limit is below a phone's largest photo, and its warnings about odd EXIF data name
# no file. `catch_warnings` is no option, as decoding runs on several threads.
if PIL.Image.MAX_IMAGE_PIXELS:
    PIL.Image.MAX_IMAGE_PIXELS = max(PIL.Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", module=r"PIL\.")
# libtiff prints each error that Pillow also raises. A Pillow built without it has no such symbol.
with suppress(OSError, AttributeError):
    ctypes.CDLL(PIL.Image.core.__file__).TIFFSetErrorHandler(None)

FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_ORIENTATION = 0x0112
# Not `exif_transpose`, which writes the other tags out again and fails on a malformed one.
_TURNS = {
    2: PIL.Image.Transpose.FLIP_LEFT_RIGHT,
    3: PIL.Image.Transpose.ROTATE_180,
    4: PIL.Image.Transpose.FLIP_TOP_BOTTOM,
    5: PIL.Image.Transpose.TRANSPOSE,
    6: PIL.Image.Transpose.ROTATE_270,
    7: PIL.Image.Transpose.TRANSVERSE,
    8: PIL.Image.Transpose.ROTATE_90,
}
_DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")


def decode_file(path: str | Path, at_least: Size | None = None) -> Image:
    """The picture upright, as its EXIF orientation says. `at_least` is as for `Frame.load`."""
    data = read_whole(Path(path), MAX_IMAGE_BYTES, ImageError)
    try:
        return samples_to_rgb(decompress(data, at_least, upright=True), BitDepth(), at_least)
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from None


def samples_to_rgb(samples: Samples, depth: BitDepth, at_least: Size | None) -> Image:
    encoding = ENCODINGS["rgb8" if samples.shape[2] == 3 else "mono8"]
    return to_rgb(samples, encoding, depth.observe(samples), at_least)


def decompress(data: bytes, at_least: Size | None, *, upright: bool = False) -> Samples:
    """Grey or RGB samples of 8 or 16 bits. A JPEG is reduced while it is decoded."""
    if not data:
        raise ImageError("the image is empty (0 bytes)")
    try:
        stream = BytesIO(data)
        picture = PIL.Image.open(stream, formats=FORMATS)
        check_pixels(*picture.size)
        # A buffer or file that was never filled ends in zeros, which libjpeg takes for picture.
        unfilled = picture.format == "JPEG" and data.endswith(bytes(16))
        if unfilled and data.find(b"\xff\xd9", stream.tell()) < 0:
            raise OSError("image file is truncated")
        deep_colour = _DEEP_COLOUR.search(str(picture.tile))
        upright = upright and picture.format != "TIFF"  # which Pillow turns by itself
        orientation = picture.getexif().get(_ORIENTATION, 1) if upright else 1
        if at_least:
            width, height = (max(side, 1) for side in at_least)
            picture.draft(None, (height, width) if orientation in (5, 6, 7, 8) else (width, height))
        turn = _TURNS.get(orientation)
        samples = _samples(picture, turn)
        if deep_colour:
            return samples.astype(np.uint16) << 8 | _samples(_low_bytes(data), turn)
        return samples
    except ImageError:
        raise
    except PIL.UnidentifiedImageError:
        raise ImageError(f"not a picture in a known format ({', '.join(FORMATS)})") from None
    except PIL.Image.DecompressionBombError:
        raise ImageError(f"the image is over the limit of {MAX_PIXELS:,} pixels") from None
    except Exception as error:  # Pillow's parsers raise whatever damaged bytes lead them to.
        raise ImageError(f"the image is damaged: {' '.join(str(error).split())}") from None


def _samples(picture: PIL.Image.Image, turn: PIL.Image.Transpose | None) -> Samples:
    picture.load()
    if turn is not None:
        picture = picture.transpose(turn)
    if picture.mode == "F":
        raise ImageError("it holds floating-point values, as a depth image does, not a picture")
    if picture.mode.startswith("I"):
        return np.asarray(picture).clip(0, 65535).astype(np.uint16)[..., None]
    plain = picture if picture.mode in ("L", "RGB") else picture.convert("RGB")
    return np.atleast_3d(np.asarray(plain))


def _low_bytes(data: bytes) -> PIL.Image.Image:
    """Of 16-bit colour Pillow keeps the high bytes, which leaves 10-bit data black.

    Told the opposite byte order, it keeps the low ones.
    """

    def opposite(layout: Any) -> Any:
        if isinstance(layout, tuple):
            return opposite(layout[0]), *layout[1:]
        return layout[:-1] + ("L" if layout.endswith("B") else "B")

    picture: Any = PIL.Image.open(BytesIO(data), formats=FORMATS)
    picture.tile = [
        tile._replace(args=opposite(tile.args))
        if hasattr(tile, "args")
        else (*tile[:3], opposite(tile[3]))
        for tile in picture.tile
    ]
    return picture
