"""A data folder's .npy files, written in pieces and read through memory maps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

Group = TypeVar("Group")


class Arrays:
    def __init__(self, locate: Callable[[str], Path]) -> None:
        """`locate` gives the path of a file name, having checked it if the map is not our own."""
        self._locate = locate

    def __getitem__(self, name: str) -> NDArray[Any]:
        # A plain array over the mapping: indexing a `memmap` itself is several times slower.
        return np.asarray(np.load(self._locate(f"{name}.npy"), mmap_mode="r", allow_pickle=False))

    def __setitem__(self, name: str, array: NDArray[Any]) -> None:
        self.append(name, array, len(array))

    def append(self, name: str, rows: NDArray[Any], total: int) -> None:
        """Write the next rows of an array that will have `total`.

        By plain writes: a full disk is then an error, where a writable mapping would crash.
        """
        with self._locate(f"{name}.npy").open("ab") as stream:
            if not stream.tell():
                header = {"descr": npy.dtype_to_descr(rows.dtype), "fortran_order": False}
                npy.write_array_header_1_0(stream, header | {"shape": (total, *rows.shape[1:])})
            stream.write(rows.tobytes())

    def load(self, kind: type[Group]) -> Group:
        """A dataclass of arrays, each from the file of its field's name."""
        return kind(*(self[field.name] for field in fields(kind)))  # type: ignore[arg-type]

    def save(self, group: Any) -> None:
        for field in fields(group):
            self[field.name] = getattr(group, field.name)
