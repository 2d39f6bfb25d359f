"""Maps of up to a million places, derived from real ones: speed, memory and size.

python -m benchmarks.scale              # needs 2 GB in the temporary folder
python -m benchmarks.scale --save MAP   # only a map of 10,000 places, for benchmarks.node

The real places are London streets (Warburg et al., Mapillary Street-Level Sequences). Each derived
place has one real place's strips and patches, and a descriptor that blends it with three others.
"""

from __future__ import annotations

import argparse
import multiprocessing
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from benchmarks.trials import RIGHT, TRAIN, TRAIN_QUERY, print_table
from metricloc import Localizer, Map, add_recordings, build_map
from metricloc.map import store
from metricloc.map.arrays import Arrays
from metricloc.map.route import Route
from metricloc.map.search import Search
from metricloc.matching.codebook import View
from metricloc.matching.presets import PRESETS
from metricloc.matching.retrieve import Codes
from metricloc.matching.units import Packed, pack, unpack
from metricloc.model.encoder import Encoder, Features

REAL, QUERIES, ADDED = TRAIN.part(1000), TRAIN_QUERY.part(500), TRAIN.part(1000, 1100)
SHORTLIST = PRESETS["default"].shortlist
BLENDED = 4
APART = 100_000.0  # metres and steps between copies of the real route


def derived_descriptors(real: Packed, copies: int) -> Iterator[Packed]:
    yield real
    random, units = np.random.default_rng(0), unpack(real)
    for _ in range(copies - 1):
        yield pack(sum((random.permutation(units) for _ in range(BLENDED - 1)), units))


def copies_of(site: Map, name: str, copies: int) -> Iterator[NDArray[np.generic]]:
    """One of a map's arrays, for each copy of its route in turn."""
    if name == "descriptors":
        yield from derived_descriptors(site.arrays[name], copies)
        return
    real = site.arrays[name]
    for copy in range(copies):
        if name == "places":
            table = real.copy()
            table["id"] += copy * len(site)
            table["pose"][:, :3] += copy * APART
            yield table
        else:
            yield real + copy * APART if name in ("positions", "stations", "aliases") else real


def write_arrays(site: Map, folder: Path, names: Sequence[str], places: int) -> None:
    arrays = Arrays(lambda name: folder / name)
    for name in names:
        rows = len(site.arrays[name])
        copies = places // len(site) if rows == len(site) or name == "thumbnails" else 1
        for part in copies_of(site, name, copies):
            arrays.append(name, part, copies * rows)
    arrays.save(Codes.fit(arrays["descriptors"]))


def enlarge(site: Map, path: Path, places: int) -> Path:
    """A whole map, which the node and every command can use."""
    shutil.copytree(site.path, path)
    names = [file.stem for file in (path / site.manifest.data).iterdir()]
    with store.writing(path):
        folder = store.new_folder(path, "data")
        write_arrays(site, folder, names, places)
        store.commit(path, replace(site.manifest, data=folder.name, next_id=places, fitted=places))
    return path


def milliseconds(times: Sequence[float]) -> str:
    return "{:.1f} / {:.1f} ms".format(*np.percentile(times, [50, 99]))


def shortlisted(search: Search, views: Sequence[View]) -> str:
    """How often the exact search's best place is in the index's shortlist."""
    asked = np.stack([view.descriptor for view in views])
    blocks = np.array_split(search.descriptors, len(search.descriptors) // 10_000)
    exact = np.max([(unpack(block) @ asked.T).max(axis=0) for block in blocks], axis=0)
    found = np.array([search.retrieve(view, SHORTLIST).similarity.max() for view in views])
    return f"{np.mean(found >= exact - 1e-5):.1%}"


def after_the_encoder(path: Path) -> tuple[list[float], list[View]]:
    """Each frame's time from the network's output to its answer, as a sequence; and its view."""
    localizer, encode, times = Localizer(path), Encoder.encode, []
    encoded: list[tuple[Features, float]] = []

    def timed(encoder: Encoder, pictures: NDArray[np.uint8]) -> Features:
        encoded.append((encode(encoder, pictures), time.perf_counter()))
        return encoded[-1][0]

    with patch.object(Encoder, "encode", timed):
        for frame in QUERIES.source():
            localizer.localize(frame)
            if len(encoded) > len(times):
                times.append((time.perf_counter() - encoded[-1][1]) * 1e3)
    batches = (localizer.map.codebook.view(features) for features, _ in encoded)
    return times, [View(*(array[0] for array in vars(batch).values())) for batch in batches]


def retrieval_and_dtw(real: Path, folder: Path, views: Sequence[View]) -> list[tuple[str, str]]:
    """In a process of its own, so that its memory is this alone."""
    site, arrays, times = Map.open(real), Arrays(lambda name: folder / name), []
    search = Search(arrays, site.codebook.spec, arrays.load(Route), arrays.load(Codes))
    with threadpool_limits(1):
        for view in views:
            start = time.perf_counter()
            search.rerank(view, search.retrieve(view, SHORTLIST))
            times.append((time.perf_counter() - start) * 1e3)
    memory = psutil.Process().memory_info()
    own = f"{(memory.rss - memory.shared) / 1e6:.0f} MB of it not mapped from files"
    return [
        ("retrieval and DTW, p50 / p99", milliseconds(times)),
        (f"resident after {len(views)} frames", f"{memory.rss / 1e6:.0f} MB, {own}"),
        ("exact best place in the shortlist", shortlisted(search, views)),
    ]


def size(path: Path) -> tuple[str, str, str]:
    info = Map.open(path).info()
    each = f"{info['places_mb'] * 1e3 / info['places']:.1f} kB a place"
    return f"{info['places']:,}", "on disk", f"{each}, and {info['model_mb']:.0f} MB of model"


def measure(site: Map, folder: Path) -> Iterator[tuple[str, str, str]]:
    build_map(RIGHT.source(), folder / "small")
    yield from (size(folder / "small"), size(site.path))

    yield size(path := enlarge(site, folder / "large", 10_000))
    start = time.perf_counter()
    added = add_recordings(path, ADDED.source()).places
    yield "10,000", f"adding {added} places", f"{time.perf_counter() - start:.1f} s"
    shutil.rmtree(path)

    times, views = after_the_encoder(enlarge(site, path, 100_000))
    yield "100,000", "everything after the encoder, p50 / p99", milliseconds(times)
    yield "100,000", "exact best place in the shortlist", shortlisted(Map.open(path).search, views)
    shutil.rmtree(path)

    path.mkdir()
    write_arrays(site, path, ["descriptors", "strips", *Route.__annotations__], 1_000_000)
    Arrays(lambda name: path / name)["patches"] = site.search.patches[:0]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        for row in process.submit(retrieval_and_dtw, site.path, path, views).result():
            yield "1,000,000", *row


def main(argv: Sequence[str] = ()) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--save", type=Path, metavar="MAP", help="write this map and stop")
    args = parser.parse_args(argv)
    if args.save and args.save.exists():
        parser.error(f"{args.save} exists")
    with TemporaryDirectory() as name:
        folder = Path(name)
        build_map(REAL.source(), folder / "real")
        site = Map.open(folder / "real")
        if args.save:
            enlarge(site, args.save, 10_000)
        else:
            print_table(("Places", "Measure", "Result"), list(measure(site, folder)))


if __name__ == "__main__":
    main(sys.argv[1:])
