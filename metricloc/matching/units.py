"""Unit vectors along the last axis, and the one byte a dimension that maps store them in."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Packed = NDArray[np.int8]
Rows = NDArray[np.intp]
"""Positions in a map's arrays. Unlike place ids, they change when a recording is removed."""


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...d,...d->...", vectors, vectors))


def unit(vectors: Floats) -> Floats:
    return np.divide(vectors, np.maximum(lengths(vectors), np.float32(1e-12))[..., None])


def pack(vectors: Floats) -> Packed:
    """Keeps each vector's direction, with its largest component at full scale."""
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-12)
    return np.rint(vectors / largest * 127).astype(np.int8)


def unpack(packed: Packed) -> Floats:
    vectors = packed.astype(np.float32)
    vectors *= (1 / np.maximum(lengths(vectors), np.float32(1)))[..., None]
    return vectors
