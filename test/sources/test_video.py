import struct

import cloudpickle
import numpy as np
import pytest
from sources.pictures import difference, picture, write_video

from metricloc.errors import ImageError, MetriclocError
from metricloc.sources import open_source

PICTURES = [picture(seed, 128, 96) for seed in range(12)]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.MP4", "libx264"), ("é:b.mkv", "libx264"), ("a.avi", "mjpeg"), ("a.ts", "libx264")],
)
def test_frames_come_in_order_with_their_times(tmp_path, name, codec, capfd):
    path = write_video(tmp_path / name, PICTURES, codec)
    capfd.readouterr()
    source = open_source(path)
    frames = list(source)
    assert source.is_sequence and source.count in (12, None) and source.notes == []
    assert [(f.name, f.stamp_ns) for f in frames] == [(str(n), n * 10**8) for n in range(12)]
    for frame, image in zip(frames, PICTURES, strict=True):
        assert difference(frame.load(None), image) < 5
    sent = cloudpickle.loads(cloudpickle.dumps(frames[3]))
    assert sent.load((30, 20)).shape == (24, 32, 3)
    assert np.array_equal(sent.load((30, 20)), frames[3].load((30, 20)))
    assert capfd.readouterr().err == ""


def test_a_phone_held_upright(tmp_path):
    path = write_video(tmp_path / "a.mp4", PICTURES[:1])
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)  # clockwise
    path.write_bytes(data)
    (frame,) = open_source(path)
    assert difference(frame.load(None), np.rot90(PICTURES[0], -1)) < 5


@pytest.mark.parametrize(
    "text",
    [
        "time,x,y\n0,0,0\n0.6,6,0\n1.1,11,0\n",
        "frame,x,y\n" + "".join(f"{n},{n},0\n" for n in range(12)),
        "x,y\n" + "".join(f"{n},0\n" for n in range(12)),
    ],
)
def test_poses_by_time_by_number_or_by_order(tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    source = open_source(write_video(tmp_path / "a.mkv", PICTURES), poses=tmp_path / "p.csv")
    assert [frame.pose.position[0] for frame in source] == pytest.approx(range(12))


def test_poses_on_another_clock_are_refused(tmp_path):
    (tmp_path / "p.csv").write_text("time,x,y\n1700000000,0,0\n")
    with pytest.raises(MetriclocError, match=r"but the frames from 0\.0 to 1\.2 s"):
        open_source(write_video(tmp_path / "a.mkv", PICTURES), poses=tmp_path / "p.csv")


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "mpeg4"), ("a.avi", "mjpeg")])
def test_a_cut_video_is_read_up_to_the_cut(tmp_path, name, codec, capfd):
    path = write_video(tmp_path / name, PICTURES * 4, codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    source, whole = open_source(path), 0
    for frame, image in zip(source, PICTURES * 4, strict=False):
        try:
            assert difference(frame.load(None), image) < 5
            whole += 1
        except ImageError as error:
            assert "damaged" in str(error)
    assert 24 < whole < 40 and "truncated" in source.notes[0]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mp4", "\0" * 99),
        ("notes.txt", "hello\n" * 500),
        ("a.avi", "ffconcat version 1.0\nfile b.avi\n"),
    ],
)
def test_what_is_no_video_is_named(tmp_path, name, content, capfd):
    write_video(tmp_path / "b.avi", PICTURES[:1])
    (tmp_path / name).write_text(content)
    with pytest.raises(MetriclocError, match=f"{name}: not an image, bag or video"):
        open_source(tmp_path / name)
    assert capfd.readouterr().err == ""
