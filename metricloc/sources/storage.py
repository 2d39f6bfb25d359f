"""Finds the files of a bag and opens them one by one.

Each file describes itself, so metadata.yaml is not needed. That is what lets one path serve a
whole bag, a bare file, and the folder that a killed recorder leaves behind.
"""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import zstandard
from rosbags import rosbag1, rosbag2
from ruamel.yaml import YAML, YAMLError

from metricloc.errors import MetriclocError
from metricloc.sources.listing import BAG_SUFFIXES, list_files
from metricloc.sources.mcap_scan import CutMcap, is_cut
from metricloc.sources.table import read_text


def storage_files(path: Path, notes: list[str]) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = list_files(path, BAG_SUFFIXES)
    # `ros2 bag play` leaves the unpacked file beside the compressed one.
    files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
    if not files:
        raise MetriclocError(f"{path}: the bag has no .mcap, .db3 or .bag file")
    listed = _listed(path / "metadata.yaml")
    present = {file.name.removesuffix(".zstd"): file for file in files}
    if not listed.intersection(present):  # no metadata, or the files were renamed
        return files
    if missing := sorted(listed - set(present)):
        notes.append(f"{path}: parts of the bag are missing: {', '.join(missing)}")
    if extra := sorted(set(present) - listed):
        notes.append(f"{path}: not in metadata.yaml, so left out: {', '.join(extra)}")
    return [file for name, file in present.items() if name in listed]


def _listed(metadata: Path) -> set[str]:
    try:
        bag = YAML(typ="safe").load(read_text(metadata))["rosbag2_bagfile_information"]
        return {Path(name).name.removesuffix(".zstd") for name in bag["relative_file_paths"]}
    except (MetriclocError, YAMLError, KeyError, TypeError, ValueError):
        return set()


class StorageFile:
    """One .mcap, .db3 or .bag file, which may be compressed as a whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        name = path.name.lower().removesuffix(".zstd").removesuffix(".active")
        self._suffix = Path(name).suffix
        self.is_ros1 = self._suffix == ".bag"
        with self._blamed():
            self._readable = self._prepare()
            cut = self._suffix == ".mcap" and is_cut(self._readable)
            self.cut = CutMcap(self._readable) if cut else None

    @contextmanager
    def reader(self) -> Iterator[Any]:
        """A reader of its own for each caller, so that passes over a bag can overlap."""
        with self._blamed():
            if self.cut:
                yield self.cut
            else:
                with (rosbag1.Reader if self.is_ros1 else rosbag2.Reader)(self._readable) as reader:
                    yield reader

    def close(self) -> None:
        if "_scratch" in vars(self):
            shutil.rmtree(self._scratch.parent, ignore_errors=True)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise MetriclocError(f"{self.path}: {error.strerror or error}") from None
        except Exception as error:  # rosbags lets through what SQLite, zstd and struct raise
            cause = " ".join(str(error).split()) or type(error).__name__
            hint = "; `rosbag reindex` mends a bag that was not closed" if self.is_ros1 else ""
            raise MetriclocError(f"{self.path}: the bag is damaged ({cause}){hint}") from None

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="metricloc-bag-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder, f"bag{self._suffix}")

    def _prepare(self) -> Path:
        """The path to hand to rosbags. The user's files are never written to."""
        log = Path(f"{self.path}-wal")
        if self.path.suffix.lower() == ".zstd":
            with self.path.open("rb") as packed:
                try:
                    with self._scratch.open("wb") as plain:
                        zstandard.ZstdDecompressor().copy_stream(packed, plain)
                except OSError as error:
                    where = f"cannot unpack it in {tempfile.gettempdir()} (set TMPDIR)"
                    raise OSError(f"{where}: {error.strerror}") from None
        elif log.is_file() and log.stat().st_size:
            # A killed recorder leaves its last messages in SQLite's log, which rosbags ignores.
            shutil.copyfile(self.path, self._scratch)
            shutil.copyfile(log, f"{self._scratch}-wal")
            with closing(sqlite3.connect(self._scratch)) as database:
                database.execute("PRAGMA journal_mode=DELETE")
        elif self.path.suffix != self._suffix or set("?#%") & set(str(self.path)):
            # rosbags goes by the exact suffix, and puts the path into a URI unescaped.
            self._scratch.symlink_to(self.path.resolve(strict=True))
        else:
            return self.path
        return self._scratch
