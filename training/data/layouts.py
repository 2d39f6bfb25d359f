"""Tells what kind of data the user named, and reads it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from metricloc_training.data.benchmarks import (
    MSLS_VALIDATION,
    read_classes,
    read_gsv_cities,
    read_msls,
    subfolders,
)
from metricloc_training.data.passes import read_passes
from metricloc_training.data.scene import STREET_RADII, Scene
from metricloc_training.data.split import require_tuples, split_by_area, with_queries
from metricloc_training.recipe import Recipe

from metricloc.errors import MetriclocError
from metricloc.model.spec import ModelSpec
from metricloc.paths import expanded
from metricloc.sources.geotags import read_geotags
from metricloc.sources.listing import BAG_SUFFIXES, VIDEO_SUFFIXES, list_files, list_images
from metricloc.sources.opening import check_pose_count, open_sources

_SIDES = {"map": 0, "database": 0, "query": 1, "queries": 1}
_VALIDATION = ("val", "valid", "validation")
_ROUTE = 100.0  # metres that a folder of geotagged photos spans if it is a pass and not a class


@dataclass
class Data:
    name: str
    layout: str
    training: Scene
    validation: Scene
    notes: list[str] = field(default_factory=list)


def load_data(
    paths: Sequence[Path],
    spec: ModelSpec,
    recipe: Recipe,
    topic: str | None = None,
    poses: Sequence[str] | None = None,
) -> Data:
    """`poses` has one entry for all the paths, or one for each. `spec` sizes a bag's frames."""
    check_pose_count(paths, poses)  # here too, as a dataset folder counts as one
    reader = _Reader(spec, _radii(recipe), topic, poses)
    paths = [expanded(path) for path in paths]
    training, validation = (reader.passes(paths), None) if paths[1:] else reader.dataset(paths[0])
    name = ", ".join(map(str, paths))
    described = f"{name} ({reader.layout})"
    if validation is None:
        training, validation = split_by_area(training, described)
    require_tuples(training, described)
    return Data(name, reader.layout, training, with_queries(validation, described), reader.notes)


def _radii(recipe: Recipe) -> tuple[float, float] | None:
    """Where the recipe gives one radius, the other keeps the customary proportion to it."""
    near, far, ratio = (
        recipe.positive_radius,
        recipe.negative_radius,
        STREET_RADII[0] / STREET_RADII[1],
    )
    if far:
        return near or far * ratio, far
    return (near, near / ratio) if near else None


@dataclass
class _Reader:
    spec: ModelSpec
    radii: tuple[float, float] | None
    topic: str | None
    poses: Sequence[str] | None
    layout: str = ""
    notes: list[str] = field(default_factory=list)

    def dataset(self, path: Path) -> tuple[Scene, Scene | None]:
        """The training scene, and the validation scene if the folder sets one aside."""
        if not path.exists():
            raise MetriclocError(f"{path}: no such file or folder")
        inside = _named(path) if path.is_dir() else {}
        if "train_val" in inside:
            return self.dataset(inside["train_val"])
        if "dataframes" in inside and "images" in inside:
            self.layout = "GSV-Cities"
            return self._scaled(read_gsv_cities(inside["images"])), None
        if "images" in inside and _named(inside["images"]):
            return self.dataset(inside["images"])
        if cities := [
            c for c in inside.values() if (c / "database" / "postprocessed.csv").exists()
        ]:
            self.layout = "MSLS"
            held = [city for city in cities if city.name in MSLS_VALIDATION]
            rest = [city for city in cities if city not in held]
            validation = self._scaled(read_msls(held)) if held and rest else None
            return self._scaled(read_msls(rest or held)), validation
        held = [inside[name] for name in _VALIDATION if name in inside]
        # Among many classes, one may be of trains.
        if "train" in inside and (held or not list_images(inside["train"])):
            training = self._part(inside["train"])
            self.radii = training.positive_radius, training.negative_radius
            return training, self._part(held[0]) if held else None
        return self._part(path), None

    def passes(self, paths: Sequence[Path]) -> Scene:
        sources = open_sources(paths, self.topic, self.poses)
        scene = read_passes(sources, self.spec, self.radii)
        self.layout = self.layout or f"{len(paths)} passes"
        self.notes += [note for source in sources for note in source.notes]
        return scene

    def _part(self, path: Path) -> Scene:
        """A folder of passes, or of classes."""
        folders = subfolders(path) if path.is_dir() and not _is_bag(path) else []
        sides = {_SIDES[f.name.lower()]: f for f in folders if f.name.lower() in _SIDES}
        if len(sides) == 2:
            return self.passes([sides[0], sides[1]])
        folders = [folder for folder in folders if _is_bag(folder) or list_images(folder)]
        files = list_files(path, (*BAG_SUFFIXES, *VIDEO_SUFFIXES)) if path.is_dir() else []
        if len(folders + files) < 2 or _is_bag(path):
            raise MetriclocError(
                f"{path}: training needs two or more passes of one site, or a folder of passes, "
                f"of classes, or with train/map and train/query"
            )
        recorded = any(file.name.lower().endswith(BAG_SUFFIXES) for file in files)
        if (
            recorded
            or self.poses
            or any(map(_states_poses, folders))
            or all(map(_is_route, folders))
        ):
            return self.passes(folders + files)
        self.layout = self.layout or f"{len(folders)} classes, as its folders have no poses"
        return read_classes(folders)

    def _scaled(self, scene: Scene) -> Scene:
        near, far = self.radii or STREET_RADII
        return replace(scene, positive_radius=near, negative_radius=far)


def _named(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in subfolders(folder)}


def _is_bag(folder: Path) -> bool:
    return (folder / "metadata.yaml").exists() or len(list_files(folder, (".db3", ".mcap"))) == 1


def _states_poses(folder: Path) -> bool:
    named = any(image.name.startswith("@") for image in list_images(folder))
    return named or _is_bag(folder) or bool(list_files(folder, ["poses.csv"]))


def _is_route(folder: Path) -> bool:
    """A phone geotags its photos of products too, so EXIF alone does not make a folder a pass."""
    tags = read_geotags(list_images(folder))
    positions = [pose.position for pose in tags.poses if pose] if tags else []
    return bool(positions) and bool(np.ptp(positions, axis=0).max() > _ROUTE)
