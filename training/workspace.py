"""The model's folder during a run: what lets a killed run resume, and what is never overwritten."""

from __future__ import annotations

import json
import os
import pickle
import platform
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import torch
from filelock import FileLock, Timeout

from metricloc.errors import MetriclocError


class Workspace:
    """All that a run writes is under `unfinished`, until `publish` moves the model out of it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.unfinished = folder / "unfinished"
        self.staged = self.unfinished / "model"
        self.logs = self.unfinished / "logs"
        self._run = self.unfinished / "run.json"
        self._checkpoint = self.unfinished / "checkpoint.pt"
        self._lock = FileLock(self.unfinished / "lock")

    def __enter__(self) -> Workspace:
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def check(self, overwrite: bool) -> None:
        """Refuse a folder that holds anything which the run may not replace."""
        if self.folder.exists() and not self.folder.is_dir():
            raise MetriclocError(f"{self.folder}: is a file, and a model is a folder")
        if (self.folder / "model.json").exists():
            if not overwrite and not self.earlier():
                raise MetriclocError(
                    f"{self.folder}: holds a model; pass --overwrite to replace it"
                )
        elif not self._run.exists() and any(path.is_file() for path in self._foreign()):
            raise MetriclocError(f"{self.folder}: holds other files; name a new or empty folder")

    def claim(self, identity: dict[str, Any], overwrite: bool) -> dict[str, Any]:
        """Lock the folder. Returns `earlier` if that run has the same `identity`."""
        try:
            self.unfinished.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout:
            raise MetriclocError(f"{self.folder}: another run is training into it") from None
        except OSError as error:
            raise MetriclocError(f"{self.folder}: cannot write there ({error.strerror})") from None
        earlier = self.earlier()
        changed = [key for key, value in identity.items() if earlier.get(key) != value]
        if not changed:
            return earlier
        if earlier and not overwrite:
            raise MetriclocError(
                f"{self.folder}: holds an unfinished run whose {changed[0]} differs; repeat its "
                f"command to resume it, or pass --overwrite to discard it"
            )
        for path in (self._checkpoint, self.staged, self.logs):
            _remove(path)
        self.note(identity)
        return identity

    def earlier(self) -> dict[str, Any]:
        """What `note` kept of an interrupted run, if that came as far as a checkpoint."""
        resumable = self._run.exists() and self._checkpoint.exists()
        return json.loads(self._run.read_text(encoding="utf-8")) if resumable else {}

    def cache(self, digest: str) -> Path:
        """Mapped files are coherent on one machine only, and may be cut short by a power cut."""
        boot = Path("/proc/sys/kernel/random/boot_id")
        machine = boot.read_text()[:8] if boot.exists() else platform.node()
        return self.unfinished / "cache" / f"{digest}-{machine}"

    def note(self, run: dict[str, Any]) -> None:
        _replace(self._run, lambda file: file.write(json.dumps(run).encode()))

    def save_checkpoint(self, state: dict[str, Any]) -> None:
        _replace(self._checkpoint, lambda file: torch.save(state, file))

    def load_checkpoint(self) -> dict[str, Any] | None:
        if not self._checkpoint.exists():
            return None
        try:
            return torch.load(self._checkpoint, "cpu", weights_only=True)
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError) as error:
            raise MetriclocError(
                f"{self._checkpoint}: damaged; delete it to start afresh"
            ) from error

    def publish(self) -> None:
        """Move the staged model and the curves into place. The manifest goes last."""
        curves = self.folder / self.logs.name
        curves.mkdir(exist_ok=True)
        for path in curves.glob("events.out.tfevents.*"):
            path.unlink()
        for path in self.logs.iterdir():
            path.replace(curves / path.name)
        for path in sorted(self.staged.iterdir(), key=lambda path: path.name == "model.json"):
            path.replace(self.folder / path.name)
        self._run.unlink()
        shutil.rmtree(self.unfinished, ignore_errors=True)

    def _foreign(self) -> Iterator[Path]:
        return (path for path in self.folder.rglob("*") if str(path) != self._lock.lock_file)


def _replace(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    """A kill or a full disk leaves the old file whole."""
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except (OSError, RuntimeError) as error:  # torch's writer raises the latter on a full disk
        partial.unlink(missing_ok=True)
        raise MetriclocError(f"{path}: cannot write it ({error})") from error


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
