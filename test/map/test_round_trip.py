from dataclasses import replace
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st
from map.drives import found, frame, recording
from scipy.spatial.transform import Rotation

from metricloc import Map, Place, Pose, add_recordings, build_map

metres = st.floats(-1e7, 1e7)
turns = st.tuples(*[st.floats(-3, 3)] * 3).map(Rotation.from_rotvec)
poses = st.builds(Pose.of, st.tuples(metres, metres, metres), st.none() | turns)
# No file name or frame id holds a NUL, but a file name may hold bytes that are not UTF-8.
texts = st.text(st.characters(codec="utf-8", min_codepoint=1) | st.just("\udcff"), max_size=30)
facts = st.fixed_dictionaries(
    {
        "name": texts,
        "stamp_ns": st.none() | st.integers(0, 2**63 - 1),
        "pose": st.none() | poses,
        "camera": texts,
        "label": texts,
    }
)


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(facts, min_size=1, max_size=5), min_size=1, max_size=3), st.booleans())
def test_what_goes_into_a_map_comes_out(model, recordings, thumbnails):
    sources, places = [], []
    for number, known in enumerate(recordings):
        frames = [replace(frame(len(places) + n), **each) for n, each in enumerate(known)]
        sources.append(recording(f"r{number}", frames, "map"))
        places += [
            Place(len(places) + n, f.name, f"r{number}", n, f.label, f.stamp_ns, f.pose, f.camera)
            for n, f in enumerate(frames)
        ]
    with TemporaryDirectory() as path:
        build_map(sources[0], path, model=model, thumbnails=thumbnails)
        if sources[1:]:
            add_recordings(path, sources[1:])
        site = Map.open(path)
    assert list(site.places()) == places
    assert all((site.thumbnail(place.id) is not None) == thumbnails for place in places)
    assert site.load_model().identity == model.identity


def test_a_map_can_be_moved(path, tmp_path):
    assert found(path.rename(tmp_path / "caf\xe9 map"), range(10)) == list(range(10))
