from dataclasses import replace

import pytest

from metricloc import Answer, Candidate, Frame, Map, Pose, Source, Status, open_source


@pytest.fixture(scope="session")
def street(photos):
    """Places 0 to 7 are 1.jpg to 8.jpg, at x = 4, 7, ... 25 m."""
    return Map.open(photos.map)


@pytest.fixture
def walk(photos, street):
    """Makes a source with one frame a second, at each given x; None is a frame with no pose."""
    load = next(iter(open_source(photos.dusk))).load

    def make(*xs):
        frames = [Frame(f"q{n}.jpg", load, n * 10**9) for n in range(len(xs))]
        poses = [None if x is None else Pose.planar(x, 0, 0) for x in xs]
        frames = [replace(frame, pose=pose) for frame, pose in zip(frames, poses, strict=True)]
        return Source(photos.dusk, lambda: iter(frames), len(xs), True, street.coordinate_frame)

    return make


@pytest.fixture
def answer():
    """Makes the answer to frame `number`, with the given places as its candidates."""

    def make(number, places, status="match", confidence=0.9, **facts):
        candidates = tuple(
            Candidate(place, f"{place + 1}.jpg", "noon", "", 0.5, 0.25, None, 1.0, 0.5)
            for place in places
        )
        stamp_ns = number * 10**9
        return Answer(str(number), stamp_ns, Status(status), "why", confidence, candidates, **facts)

    return make
