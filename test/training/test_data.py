import math

import cv2
import numpy as np
import pytest
from metricloc_training.data.layouts import load_data
from metricloc_training.data.readable import readable
from metricloc_training.data.split import require_tuples, split_by_area, thin
from metricloc_training.recipe import Recipe
from scipy.spatial.distance import cdist

from metricloc.errors import MetriclocError
from metricloc.model.spec import ModelSpec

SPEC = ModelSpec("deit_tiny")
STREET = range(0, 900, 30)


def load(*paths, **settings):
    return load_data(paths, SPEC, Recipe(**settings))


@pytest.fixture
def save(picture):
    def write(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), picture(0, 0))

    return write


def test_positives_are_near_face_alike_and_come_from_another_pass(line):
    scene = line([0, 1, 9, 11, 2, 26], [0, 0, 1, 1, 1, 1], [0, 0, 0.5, 0, math.pi, 0])
    assert scene.positives(0).tolist() == [2]
    assert scene.apart(np.array([0]), np.arange(6))[0].tolist() == [False] * 5 + [True]
    assert scene.cells.classes.tolist() == [0, 0, 0, 1, 2, 3]


def test_recall_on_paper(line):
    scene = line([0, 100, 24, 126, 99], [0, 0, 1, 1, 1])
    assert scene.queries.tolist() == [2, 4]  # the one at 126 m has no right answer
    assert [scene.recall(scene.queries, np.array([[1, 0], [-1, -1]]), n) for n in (1, 2)] == [
        0,
        0.5,
    ]


def test_validation_is_an_area_of_its_own(line):
    xs = [*range(0, 1000, 5)]
    training, validation = split_by_area(line(xs * 2, [0] * 200 + [1] * 200), "site")
    assert len(validation) == 80 and len(training) == 310
    assert cdist(training.positions, validation.positions).min() > 25


def test_thinning_keeps_tuples_whole(line):
    xs = [*range(0, 9000, 30)]
    thinned = thin(line(xs * 2 + [-5000] * 50, [0] * 300 + [1] * 350), 100)
    assert len(thinned) == len(thinned.anchors) == 100


@pytest.mark.parametrize(
    ("xs", "passes", "yaws", "cause"),
    [
        ([0, 1, 50], [0, 0, 0], None, "no place is seen twice"),
        ([0, 50, 500], [0, 0, 1], None, "no closer than 450.0 m"),
        ([0, 50, 1], [0, 0, 1], [0, 0, 3], "face over 60 degrees apart"),
        ([0, 5, 1], [0, 0, 1], None, "none is a negative"),
    ],
)
def test_data_without_tuples_is_explained(line, xs, passes, yaws, cause):
    with pytest.raises(MetriclocError, match=f"^site: yields no training tuples: .*{cause}"):
        require_tuples(line(xs, passes, yaws), "site")


def test_radii_follow_the_sites_scale(posed_folder, tmp_path):
    def radius(name, step, **settings):
        xs = [step * number for number in range(40)]
        data = load(*(posed_folder(tmp_path / name / p, xs) for p in "ab"), **settings)
        assert data.training.positive_radius == pytest.approx(0.4 * data.training.negative_radius)
        return data.training.negative_radius

    assert radius("street", 20) == 25
    assert 0.2 < radius("room", 0.2) < 2
    assert radius("stated", 20, positive_radius=2) == 5


def test_a_given_split_is_kept(posed_folder, tmp_path):
    for split, count in (("train", 30), ("val", 5)):
        for side in ("map", "query"):
            posed_folder(tmp_path / split / side, STREET[: count - (side == "query")])
    data = load(tmp_path)
    assert (len(data.training), len(data.validation.places), len(data.validation.queries)) == (
        59,
        5,
        4,
    )


def test_the_benchmark_layout_keeps_its_centimetres(save, tmp_path):
    for side in ("database", "queries"):
        for x in STREET:
            save(
                tmp_path
                / "images/train"
                / side
                / f"@{500000 + x}.00@5711455.33@30@U@@@@@@@@@@@.jpg"
            )
    data = load(tmp_path)
    assert (len(data.training), len(data.validation)) == (48, 12)
    assert set(data.training.positions[:, 1]) == {5711455.33}


def test_msls_drops_panoramas_and_keeps_cities_apart(tmp_path):
    for city in ("london", "oslo", "cph"):
        for side in ("database", "query"):
            folder = tmp_path / "train_val" / city / side
            folder.mkdir(parents=True)
            files = {
                "postprocessed": ("easting,northing", lambda n: f"{n * 50},5711455.33"),
                "raw": ("ca,pano", lambda n: f"{'' if n == 2 else 90.0},{n == 0}"),
                "subtask_index": ("all", lambda n: n != 1),
            }
            for name, (header, cells) in files.items():
                rows = (f"{n},-k{n},{cells(n)}\n" for n in range(4))
                (folder / f"{name}.csv").write_text(f",key,{header}\n" + "".join(rows))
    data = load(tmp_path)
    assert [frame.name for frame in data.validation.frames] == ["-k2", "-k3"] * 2
    assert len(data.training) == 12 and data.training.positives(0).tolist() == [3]
    east, no_compass = (frame.pose for frame in data.training.frames[:2])
    assert east.yaw == 0 and no_compass.orientation is None

    (tmp_path / "train_val/oslo/query/raw.csv").write_text("key,ca,pano\n-k0,90,False\n")
    with pytest.raises(MetriclocError, match=r"line 3: '-k1' is not in raw\.csv"):
        load(tmp_path)


def test_gsv_places_are_classes_within_their_city(save, tmp_path):
    (tmp_path / "Dataframes").mkdir()
    for city in ("Lisbon", "Buenos_Aires"):
        for place in range(5):
            for year in (2014, 2019):
                name = f"{city}_{place:07}_{year}_05_270_{-34.6 + place / 500}_-58.4_a_1_b.JPG"
                save(tmp_path / "Images" / city / name)
    data = load(tmp_path)
    assert data.layout == "GSV-Cities" and len(data.training) + len(data.validation) == 20
    assert all(len(data.training.positives(image)) == 1 for image in range(len(data.training)))


def test_validation_has_classes_of_its_own(save, tmp_path):
    for name in ("bus", "car", "ship", "train", "tram"):
        for number in range(3):
            save(tmp_path / name / f"{name}{number}.png")
    data = load(tmp_path)
    assert {frame.name[:-5] for frame in data.training.frames} == {"bus", "car", "ship"}
    assert {frame.name[:-5] for frame in data.validation.frames} == {"train", "tram"}


def test_passes_that_cannot_be_compared_are_refused(posed_folder, save, tmp_path):
    first = posed_folder(tmp_path / "first", STREET)
    save(tmp_path / "bare" / "0.png")
    for others, cause in {
        (): "two or more passes",
        (first,): "given twice",
        (tmp_path / "bare",): "has no poses",
        (tmp_path / "absent",): "no such file",
        (posed_folder(tmp_path / "odom", STREET, frame="odom"),): "starts anew",
        (posed_folder(tmp_path / "world", STREET, frame="world"),): "are in world, and those of",
    }.items():
        with pytest.raises(MetriclocError, match=cause):
            load(first, *others)


def test_an_unreadable_image_is_skipped_and_counted(posed_folder, tmp_path):
    scene = load(*(posed_folder(tmp_path / name, STREET) for name in "ab")).training
    _, digest = readable(scene, SPEC.size, [])
    (tmp_path / "b" / "3.png").write_bytes(b"not a picture")
    notes = []
    usable, changed = readable(scene, SPEC.size, notes)
    assert len(usable) == len(scene) - 1 and changed != digest
    assert "Skipped 1 unreadable" in notes[0] and "3.png" in notes[0]


def test_london_has_the_customary_radii_and_its_own_split(data):
    london = load(data / "london")
    assert (london.training.positive_radius, london.training.negative_radius) == (10, 25)
    assert (len(london.training), len(london.validation.queries)) == (3482, 238)


def test_one_dataset_folder_takes_one_pose_file(tmp_path):
    with pytest.raises(MetriclocError, match="--poses is given 2 times"):
        load_data([tmp_path], SPEC, Recipe(), poses=["a.csv", "b.csv"])
