import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sources.pictures import difference, encoded, grey, picture

from metricloc.errors import ImageError
from metricloc.sources.images import decode_file
from metricloc.sources.limits import MAX_IMAGE_BYTES

# pytest undoes the decoder's own filter.
pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image", "ignore:::PIL.TiffImagePlugin")


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "ppm", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_files_come_upright(tmp_path, suffix, orientation):
    # What a viewer does for each value, from the EXIF standard.
    turns = {1: 0, 2: 0, 3: 2, 4: 2, 5: -1, 6: -1, 7: 1, 8: 1}[orientation]
    shown = np.rot90(picture(), turns)[:, :: -1 if orientation in (2, 4, 5, 7) else 1]
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(picture()).save(tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    expected = picture() if suffix in ("bmp", "ppm") else shown
    assert difference(decode_file(tmp_path / f"a.{suffix}"), expected) < 4


def test_a_reduced_jpeg_is_large_enough_once_it_is_turned(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "a.jpg").write_bytes(encoded(picture(0, 800, 400), exif=exif))
    assert decode_file(tmp_path / "a.jpg", (100, 50)).shape == (200, 100, 3)


@pytest.mark.parametrize(
    ("mode", "name"), [("CMYK", "a.jpg"), ("RGBA", "a.png"), ("P", "a.png"), ("LA", "a.png")]
)
def test_other_colour_modes(tmp_path, mode, name):
    options = {"palette": PIL.Image.Palette.ADAPTIVE} if mode == "P" else {}
    PIL.Image.fromarray(picture()).convert(mode, **options).save(tmp_path / name)
    expected = grey(picture()) if mode == "LA" else picture()
    assert difference(decode_file(tmp_path / name), expected) < 5


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_files(tmp_path, name, bits):
    image = grey(picture()) if name == "a.pgm" else picture()
    deep = np.round(image * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / name), deep[..., 0] if name == "a.pgm" else deep[..., ::-1])
    assert difference(decode_file(tmp_path / name), image) < 0.5


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    data = bytearray(encoded(picture(), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(ImageError, match=r"a\.png: .*over the limit of 250,000,000 pixels"):
        decode_file(tmp_path / "a.png")


def test_too_large_a_file_is_not_read(tmp_path):
    with (tmp_path / "a.jpg").open("wb") as file:
        file.truncate(MAX_IMAGE_BYTES + 1)
    with pytest.raises(ImageError, match=r"a\.jpg: .*over the limit of 512 MiB"):
        decode_file(tmp_path / "a.jpg")


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=400,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    suffix=st.sampled_from([".jpg", ".png", ".bmp", ".tif", ".webp", ".ppm"]),
    deep=st.booleans(),
    damage=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 255)), max_size=3),
    kept=st.just(1.0) | st.floats(0, 0.9),
)
def test_damage_is_an_image_error_and_never_noise(tmp_path, capfd, suffix, deep, damage, kept):
    image = picture(0, 32, 24)
    image = image.astype(np.uint16) * 257 if deep and suffix in (".png", ".tif") else image
    data = bytearray(cv2.imencode(suffix, image)[1])
    for where, value in damage:
        data[int(where * (len(data) - 1))] = value
    path = tmp_path / f"a{suffix}"
    path.write_bytes(data[: int(kept * len(data))])
    try:
        assert decode_file(path, (8, 8)).shape[2] == 3
        assert kept == 1 or damage or suffix == ".tif"  # a TIFF may lose only its last tags
    except ImageError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
    assert capfd.readouterr().err == ""
