"""Synthetic recordings, and a model so small that a map of them takes a moment."""

from pathlib import Path

import cv2
import numpy as np

from metricloc import Frame, Localizer, Map, Pose, Source
from metricloc.model.spec import ModelSpec
from metricloc.model.weights import Model, pretrained_model


def small_model():
    """The first two blocks of the real deit_tiny, on a grid of 4 x 7 patches."""
    spec = ModelSpec("deit_tiny", rows=4, cols=7, floor_rows=0, depth=2, patch_block=1)
    whole = pretrained_model(spec)
    unused = tuple(f"blocks.{block}." for block in range(2, 12))
    return Model(spec, {n: w for n, w in whole.weights.items() if not n.startswith(unused)})


def picture(scene):
    blocks = np.random.RandomState(scene).randint(0, 256, (12, 16, 3)).astype(np.uint8)
    return cv2.resize(blocks, (128, 96), interpolation=cv2.INTER_NEAREST)


def frame(scene, **facts):
    return Frame(f"{scene}.jpg", lambda _: picture(scene), **facts)


def recording(name, frames, coordinate_frame=None, is_sequence=False):
    return Source(Path(name), lambda: iter(frames), len(frames), is_sequence, coordinate_frame)


def drive(name, scenes, coordinate_frame="map"):
    """Photos of scenes that stand a metre apart."""
    poses = (Pose.planar(scene, 0, 0) if coordinate_frame else None for scene in scenes)
    frames = [frame(scene, pose=pose) for scene, pose in zip(scenes, poses, strict=True)]
    return recording(name, frames, coordinate_frame)


def found(site, scenes):
    """The scene of the best place for each of these."""
    localizer = Localizer(site, sequence=False)
    best = (localizer.localize(picture(scene)).candidates[0] for scene in scenes)
    return [int(Path(candidate.image).stem) for candidate in best]


def contents(path):
    """Everything that a map says, apart from the names of its folders."""
    site = Map.open(path)
    files = {Path(name).name: (site.path / name).read_bytes() for name in site.manifest.files}
    return files, site.manifest.recordings, site.manifest.labels


def leftovers(path):
    manifest = Map.open(path).manifest
    own = {"map.json", ".lock", manifest.data, manifest.model}
    return {entry.name for entry in path.iterdir()} - own
