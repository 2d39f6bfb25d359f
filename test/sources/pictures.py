"""Pictures as cameras encode them, written from the formats' definitions and not with OpenCV."""

from io import BytesIO

import av
import cv2
import numpy as np
import PIL.Image
from rosbags.typesys import Stores, get_typestore

TYPES = get_typestore(Stores.ROS2_HUMBLE)
PLAIN = [f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)]
BAYER = [f"bayer_{cell}{bits}" for cell in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"]
GREY = ["mono8", "mono16", "8UC1"]
COLOUR = [*PLAIN, *BAYER, *YUV, "8UC3", "8UC4", "16UC3", "16UC4"]
_SAME_AS = {
    "8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC3": "bgr16", "16UC4": "bgra16",
    "yuv422": "uyvy", "yuv422_yuy2": "yuyv",
}  # fmt: skip


def new(kind, *fields):
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def header(stamp_ns=10**9, frame="camera"):
    return new("std_msgs/Header", new("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame)


def picture(seed=0, width=64, height=48):
    """Smooth colours over the whole range, so that subsampling changes little."""
    coarse = np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)
    coarse[0, 0] = 255
    return cv2.resize(coarse, (width, height))


def grey(image):
    return np.repeat(np.round(image @ [0.299, 0.587, 0.114]).astype(np.uint8)[..., None], 3, 2)


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def planes(image, encoding, bits=16):
    """The planes of a picture, each (rows, samples in a row)."""
    encoding = _SAME_AS.get(encoding, encoding)
    if encoding in YUV:
        return _yuv(image, encoding)
    name = encoding.rstrip("0123456789")
    if name == "mono":
        samples = grey(image)[..., 0]
    elif name.startswith("bayer"):
        samples = np.empty(image.shape[:2], np.uint8)
        for cell, colour in enumerate(name[-4:]):
            sites = np.s_[cell // 2 :: 2, cell % 2 :: 2]
            samples[sites] = image[..., "rgb".index(colour)][sites]
    else:
        samples = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
        samples = samples[..., ["rgba".index(channel) for channel in name]]
    if encoding.endswith("16"):
        samples = np.round(samples * ((2**bits - 1) / 255)).astype(np.uint16)
    return [samples.reshape(len(image), -1)]


def _yuv(image, encoding):
    bt601 = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]]
    yuv = np.round(image / 255 @ np.transpose(bt601) + (16, 128, 128)).astype(np.uint8)
    y, u, v = yuv.transpose(2, 0, 1)
    if encoding in ("uyvy", "yuyv"):
        luma = iter((y[:, ::2], y[:, 1::2]))
        parts = [next(luma) if c == "y" else {"u": u, "v": v}[c][:, ::2] for c in encoding]
        return [np.dstack(parts).reshape(len(y), -1)]
    chroma = np.dstack((v, u) if encoding == "nv21" else (u, v))
    chroma = chroma if encoding == "nv24" else chroma[::2, ::2]
    return [y, chroma.reshape(len(chroma), -1)]


def raw(image, encoding="rgb8", head=None, *, padding=0, big_endian=False, bits=16):
    parts = planes(image, encoding, bits)
    data = b""
    for plane in parts:
        rows = np.ascontiguousarray(plane.byteswap() if big_endian else plane).view(np.uint8)
        extra = padding * plane.shape[1] // parts[0].shape[1]
        data += np.pad(rows, ((0, 0), (0, extra)), constant_values=0xAB).tobytes()
    step = parts[0][0].nbytes + padding
    return new(
        "sensor_msgs/Image", head or header(), *image.shape[:2], encoding, int(big_endian), step,
        np.frombuffer(data, np.uint8),
    )  # fmt: skip


def encoded(image, codec="JPEG", **options):
    stream = BytesIO()
    PIL.Image.fromarray(image).save(stream, codec, **{"quality": 95, **options})
    return stream.getvalue()


def compressed(data, stated="jpeg", head=None):
    data = np.frombuffer(bytes(data), np.uint8)
    return new("sensor_msgs/CompressedImage", head or header(), stated, data)


def write_video(path, images, codec="mpeg4"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=10)
        encoder = stream.codec_context
        encoder.height, encoder.width = images[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.bit_rate = 4_000_000
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode())
    return path
