import array
import subprocess
import sys
from dataclasses import replace

import cloudpickle
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sources.pictures import (
    BAYER,
    COLOUR,
    GREY,
    PLAIN,
    compressed,
    difference,
    encoded,
    grey,
    header,
    picture,
    planes,
    raw,
)

from metricloc.errors import ImageError
from metricloc.sources.messages import frame_from_message
from metricloc.sources.pixels import BitDepth

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def decode(message, at_least=None, depth=None):
    return frame_from_message(message, "7", depth).load(at_least)


@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_every_encoding_gives_the_picture(encoding):
    image = picture(width=128, height=96)
    expected = grey(image) if encoding in GREY else image
    decoded = decode(raw(image, encoding))
    assert decoded.dtype == np.uint8
    assert difference(decoded, expected) <= (0 if encoding in PLAIN + GREY else 2)
    small = cv2.resize(expected, (32, 24), interpolation=cv2.INTER_AREA)
    assert difference(decode(raw(image, encoding), (30, 20)), small) < 2


@seeded
@given(
    encoding=st.sampled_from(COLOUR + GREY),
    size=st.tuples(st.integers(8, 40), st.integers(8, 40)),
    padding=st.integers(0, 7),
    big_endian=st.booleans(),
    bits=st.sampled_from([10, 12, 14, 16]),
    at_least=st.none() | st.tuples(st.integers(1, 16), st.integers(1, 16)),
)
def test_layout_does_not_change_the_picture(encoding, size, padding, big_endian, bits, at_least):
    image = picture(1, 2 * size[0], 2 * size[1])
    decoded = decode(
        raw(image, encoding, padding=padding, big_endian=big_endian, bits=bits), at_least
    )
    assert np.abs(decoded.astype(int) - decode(raw(image, encoding), at_least)).max() <= 1
    assert decoded.flags.c_contiguous and decoded.flags.writeable
    assert at_least is None or decoded.shape[1::-1] >= at_least


@seeded
@given(
    encoding=st.sampled_from([*COLOUR, *GREY, "", "32FC1", "xyz"]),
    numbers=st.tuples(*[st.integers(0, 9) | st.just(2**32 - 1)] * 3),
    data=st.binary(max_size=400),
)
def test_any_raw_message_is_a_picture_or_an_image_error(encoding, numbers, data):
    width, height, step = numbers
    fields = {"width": width, "height": height, "step": step, "encoding": encoding, "data": data}
    frame = frame_from_message(replace(raw(picture()), **fields), "7")
    try:
        assert frame.load((2, 2)).shape[2] == 3
    except ImageError as error:
        assert str(error).startswith("frame 7: ") and "\n" not in str(error)


@pytest.mark.parametrize("encoding", ["rgb8", "mono16", "bayer_rggb8", "yuyv", "nv12", "nv24"])
def test_reducing_does_not_alias(encoding):
    stripes = np.zeros((256, 256, 3), np.uint8)
    stripes[:, np.arange(256) % 4 < 2] = 255  # sampling every 8th column would give white
    assert np.abs(decode(raw(stripes, encoding), (32, 32))[:, 1:-1] - 127.5).max() < 3


@pytest.mark.parametrize("counted_in", ["step", "height"])
def test_nv12_whose_chroma_is_counted_into_a_field(counted_in):
    message = raw(picture(), "nv12")
    odd = replace(message, **{counted_in: getattr(message, counted_in) * 3 // 2})
    assert np.array_equal(decode(odd), decode(message))


def test_a_dark_frame_of_a_12_bit_camera_stays_dark():
    depth, bright = BitDepth(), picture()
    for image in (bright, bright // 8, bright):
        assert difference(decode(raw(image, "rgb16", bits=12), depth=depth), image) == 0


def test_a_hot_pixel_does_not_darken_a_10_bit_picture():
    message = raw(picture(), "mono16", bits=10)
    data = message.data.copy()
    data[:4] = 255
    assert difference(decode(replace(message, data=data)), grey(picture())) < 0.1


@pytest.mark.parametrize(
    ("stated", "codec"),
    [
        ("rgb8; jpeg compressed bgr8", "JPEG"),
        ("yuv422; jpeg compressed bgr8", "JPEG"),
        ("bayer_rggb8; jpeg compressed bgr8", "JPEG"),
        ("bgr8; png compressed bgr8", "PNG"),
        ("bgr8; tiff compressed bgr8", "TIFF"),
        ("jpg", "JPEG"),
        ("", "PNG"),
        ("jpeg", "PNG"),
    ],
)
def test_compressed_pictures(stated, codec):
    data = encoded(picture(), codec, **({"quality": None} if codec == "TIFF" else {}))
    assert difference(decode(compressed(data, stated)), picture()) < 3


def test_a_payload_in_rgb_order_is_swapped_back():
    data = cv2.imencode(".png", picture())[1]
    assert difference(decode(compressed(data, "rgb8; png compressed rgb8")), picture()) == 0


@pytest.mark.parametrize("encoding", [*BAYER, "bgr16", "mono16"])
def test_compressed_mosaics_and_deep_samples_decode_as_the_raw_ones(encoding):
    samples = planes(picture(), encoding, bits=12)[0].reshape(48, 64, -1)
    message = compressed(cv2.imencode(".png", samples)[1], f"{encoding}; png compressed ")
    assert np.array_equal(
        decode(message, (16, 12)), decode(raw(picture(), encoding, bits=12), (16, 12))
    )


def test_a_mosaic_in_a_jpeg_is_not_reduced_before_it_is_read():
    mosaic = planes(picture(), "bayer_grbg8")[0]
    message = compressed(encoded(mosaic, quality=100), "bayer_grbg8; jpeg compressed ")
    assert difference(decode(message, (16, 12)), decode(raw(picture()), (16, 12))) < 3


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (replace(raw(picture(), "mono16"), encoding="16UC1"), "depth image"),
        (replace(raw(picture(), "rgba8"), encoding="32FC1"), "depth image"),
        (replace(raw(picture()), encoding="cmyk"), "unknown encoding 'cmyk'"),
        (replace(raw(picture()), data=b"abc"), "truncated: 3 of 9216 bytes"),
        (replace(raw(picture()), step=10), "step is 10"),
        (replace(raw(picture()), width=0), "empty"),
        (replace(raw(picture()), width=20000, height=20000), "over the limit"),
        (compressed(b"x", "16UC1; compressedDepth rvl"), "depth image"),
        (compressed(b"x", "16UC1; png compressed "), "depth image"),
        (compressed(b"x", "h264"), "video stream"),
        (compressed(b"\0\0\0\1gB", ""), "video stream"),
        (compressed(b"x", "zstd"), "zstd"),
        (compressed(b""), "empty"),
        (compressed(b"hello"), "not a picture"),
        (compressed(encoded(picture())[:-200]), "truncated"),
        (compressed(encoded(picture())[:-200] + bytes(5000)), "truncated"),
    ],
)
def test_what_is_no_picture_is_named_on_loading(message, cause, capfd):
    frame = frame_from_message(message, "7")
    with pytest.raises(ImageError, match=f"frame 7: .*{cause}"):
        frame.load(None)
    assert capfd.readouterr().err == ""


def test_a_jpeg_in_a_padded_buffer_is_whole():
    assert difference(decode(compressed(encoded(picture()) + bytes(5000))), picture()) < 3


def test_stamp_and_camera_come_from_the_header():
    frame = frame_from_message(raw(picture(), head=header(5 * 10**9 + 1, "/left")), "0")
    assert (frame.stamp_ns, frame.camera) == (5 * 10**9 + 1, "left")
    assert frame_from_message(raw(picture(), head=header(0)), "0").stamp_ns is None


@pytest.mark.parametrize(
    "message", [raw(picture(), "nv24", padding=2), compressed(encoded(picture()))]
)
def test_rclpy_buffers_decode_and_frames_travel(message):
    live = replace(message, data=array.array("B", message.data))
    frame = cloudpickle.loads(cloudpickle.dumps(frame_from_message(live, "0")))
    assert np.array_equal(frame.load(None), decode(message))


def test_the_decoder_loads_no_file_reader():
    script = "import sys, metricloc.sources.messages; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"rosbags", "av", "pyproj", "mcap"} & set(loaded)
