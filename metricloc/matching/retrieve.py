"""Global retrieval with FAISS: exact for small maps, by product codes for large ones."""

from __future__ import annotations

from dataclasses import dataclass

import faiss
import numpy as np
from numpy.typing import NDArray

from metricloc.matching.units import Floats, Packed, Rows, unpack

EXACT_PLACES = 4096  # up to here, comparing with every descriptor is as fast as the codes
_BITS, _GROUP = 4, 4  # each code of 4 bits stands for 4 dimensions
_RECHECKED = 600  # places that the codes propose, to be ranked by their real descriptors
_BATCH = 16384


@dataclass(frozen=True)
class Codes:
    """A large map's index as plain arrays. FAISS's own files can point outside the map."""

    centroids: Floats  # (groups, 16, 4)
    codes: NDArray[np.uint8]  # (N, groups / 2)

    @classmethod
    def fit(cls, descriptors: Packed) -> Codes:
        groups = _groups(descriptors.shape[1])
        quantizer = faiss.ProductQuantizer(groups * _GROUP, groups, _BITS)
        sample = descriptors[:: max(1, len(descriptors) // EXACT_PLACES)]
        quantizer.train(_padded(unpack(sample), quantizer.d))
        codes = [
            quantizer.compute_codes(_padded(unpack(descriptors[at : at + _BATCH]), quantizer.d))
            for at in range(0, len(descriptors), _BATCH)
        ]
        centroids = faiss.vector_to_array(quantizer.centroids).reshape(quantizer.M, 2**_BITS, -1)
        return cls(centroids, np.concatenate(codes))

    def fits(self, descriptors: Packed) -> bool:
        groups = _groups(descriptors.shape[1])
        shapes = (groups, 2**_BITS, _GROUP), (len(descriptors), groups // 2)
        return (self.centroids.shape, self.codes.shape) == shapes


class Index:
    def __init__(self, descriptors: Packed, codes: Codes | None = None) -> None:
        """`codes` is a cache: without it, a large map's index is trained here."""
        self._descriptors = descriptors
        self._index: faiss.Index
        self._exact = len(descriptors) <= EXACT_PLACES
        if self._exact:
            self._index = faiss.IndexFlatIP(descriptors.shape[1])
            self._index.add(unpack(descriptors))
            return
        codes = codes if codes and codes.fits(descriptors) else Codes.fit(descriptors)
        groups = len(codes.centroids)
        plain = faiss.IndexPQ(groups * _GROUP, groups, _BITS, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(np.ravel(codes.centroids), plain.pq.centroids)
        faiss.copy_array_to_vector(np.ravel(codes.codes), plain.codes)
        plain.is_trained, plain.ntotal = True, len(descriptors)
        # Repacks the codes for SIMD, into its own copy.
        self._index = faiss.IndexPQFastScan(plain)  # type: ignore[arg-type]

    def search(self, descriptor: Floats, count: int) -> tuple[Rows, Floats]:
        """The rows of the `count` most similar places, best first, and their cosines."""
        wanted = min(count if self._exact else max(count, _RECHECKED), self._index.ntotal)
        cosines, rows = self._index.search(_padded(descriptor[None], self._index.d), wanted)
        found = rows[0] >= 0
        rows, cosines = rows[0, found], cosines[0, found]
        if self._exact:
            return rows, cosines
        cosines = self.similarities(descriptor, rows)
        best = np.argsort(-cosines, kind="stable")[:count]
        return rows[best], cosines[best]

    def similarities(self, descriptor: Floats, rows: Rows | slice) -> Floats:
        return unpack(self._descriptors[rows]) @ descriptor


def _groups(dimensions: int) -> int:
    return -(-dimensions // (2 * _GROUP)) * 2  # an even number: two codes share a byte


def _padded(vectors: Floats, dimensions: int) -> Floats:
    missing = dimensions - vectors.shape[1]
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else vectors
