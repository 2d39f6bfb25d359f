"""A data folder's .npy files, written in pieces and read through memory maps."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

Group = TypeVar("Group")

_RESIDENT_BYTES = 32 << 20  # an array up to this size may stay in memory whole


def gather(array: NDArray[Any], rows: NDArray[np.intp]) -> NDArray[Any]:
    """`array[rows]` of one of `Arrays`. Of a large one, nothing else is read or stays resident."""
    if array.nbytes <= _RESIDENT_BYTES:
        return array[rows]
    mapping: mmap.mmap = array.base.base  # type: ignore[union-attr, assignment]
    mapping.madvise(mmap.MADV_RANDOM)
    found = array[rows]
    mapping.madvise(mmap.MADV_DONTNEED)
    return found


def spread(total: int, most: int) -> NDArray[np.intp]:
    """Up to `most` rows, evenly from the first to the last."""
    return np.linspace(0, total - 1, min(total, most)).round().astype(np.intp)


class Arrays:
    def __init__(self, locate: Callable[[str], Path], earlier: Arrays | None = None) -> None:
        """`locate` gives the path of a file name, having checked it if the map is not our own.

        With `earlier`, each array that is written starts with the rows of its namesake there.
        """
        self._locate, self._earlier = locate, earlier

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
                if self._earlier:
                    stream.write(self._earlier[name].data)  # from its mapping, so never whole
            stream.write(rows.tobytes())

    def load(self, kind: type[Group]) -> Group:
        """A dataclass of arrays, each from the file of its field's name."""
        return kind(*(self[field.name] for field in fields(kind)))  # type: ignore[arg-type]

    def save(self, group: Any) -> None:
        for field in fields(group):
            self[field.name] = getattr(group, field.name)
