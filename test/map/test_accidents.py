import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from map.drives import contents, drive, found, leftovers
from map.mishaps import apart, churn, killed, out_of_space, write

from metricloc import Map, MetriclocError, add_recordings, build_map, label_places, remove_recording


def state(path):
    return contents(path) if (path / "map.json").exists() else None


@pytest.mark.parametrize("action", ["build", "overwrite", "add"])
def test_a_kill_leaves_the_old_map_or_the_new_one(action, first_map, model, tmp_path):
    def fresh(name):
        return tmp_path / name if action == "build" else shutil.copytree(first_map, tmp_path / name)

    whole = fresh("whole")
    old = state(whole)
    _, (commit, end) = apart(killed, None, action, whole, model)
    new, draw = state(whole), random.Random(action)
    # Seven random moments for each of the three actions, and those around the commit.
    for moment in {*draw.sample(range(end), 7), commit, commit + 1}:
        path = fresh(str(moment))
        assert apart(killed, moment, action, path, model)[0] == -signal.SIGKILL
        assert state(path) == (old if moment <= commit else new), moment
        if state(path) is None:
            with pytest.raises(MetriclocError):
                Map.open(path)
        if moment <= commit:
            write(action, path, model)
            assert state(path) == new and not leftovers(path), moment


@pytest.mark.parametrize(
    ("action", "most_bytes"), [("overwrite", 500_000), ("add", 20_000), ("add", 100_000)]
)
def test_a_full_disk_leaves_the_old_map(action, most_bytes, path, model):
    before = contents(path)
    assert "cannot write the map" in apart(out_of_space, most_bytes, action, path, model)[1]
    assert contents(path) == before and leftovers(path) <= {".staging"}
    write(action, path, model)
    assert found(path, [10, 29]) == [10, 29] and not leftovers(path)


def test_what_killed_writers_left_goes_before_more_is_written(path):
    (path / "data-0123456789ab").mkdir()
    with pytest.raises(MetriclocError, match="no recording is named"):
        remove_recording(path, "second")
    assert not leftovers(path)


def test_an_interrupted_build_resumes(model, tmp_path, encoded):
    source, path = drive("long", range(70)), tmp_path / "map"

    def interrupted():
        yield from list(source)[:50]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_map(replace(source, frames=interrupted), path, model=model)
    with pytest.raises(MetriclocError, match="has not finished"):
        Map.open(path)
    cut, _ = (path / ".staging").iterdir()
    cut.write_bytes(cut.read_bytes()[:-100])
    encoded.clear()
    report = build_map(source, path, model=model)
    assert sum(encoded) == 70 - 16 and "16 places were already encoded" in report.notes
    build_map(source, tmp_path / "at_once", model=model)
    assert contents(path) == contents(tmp_path / "at_once")


def test_a_second_writer_is_refused_while_readers_go_on(path, model):
    second = drive("second", range(10, 14))
    rivals = (
        lambda: label_places(path, {0: "dock"}),
        lambda: add_recordings(path, drive("third", [20])),
        lambda: build_map(drive("third", [20]), path, model=model, overwrite=True),
    )

    def frames():
        with ThreadPoolExecutor(1) as thread:
            for rival in rivals:
                with pytest.raises(MetriclocError, match="another process is writing"):
                    thread.submit(rival).result()
        assert len(Map.open(path)) == 10
        yield from second

    add_recordings(path, replace(second, frames=frames))
    assert Map.open(path).recordings == ["first", "second"]


def test_an_open_map_outlives_its_replacement(path, model):
    site = Map.open(path)
    build_map(drive("other", range(20, 23)), path, model=model, overwrite=True)
    assert not (path / site.manifest.model).exists()
    assert found(site, [0, 9]) == [0, 9] and site.thumbnail(9) is not None


def test_readers_always_find_a_whole_map(path):
    with ThreadPoolExecutor(1) as thread:
        writer, sizes = thread.submit(apart, churn, path), set()
        while not writer.done():
            site = Map.open(path)
            sizes.add((len(site), len(site.search.patches)))
    assert writer.result()[0] == 0 and sizes == {(10, 10), (13, 13)}
