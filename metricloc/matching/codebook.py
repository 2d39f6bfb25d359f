"""Turns a model's features into what the stages compare, with what was fitted to the map."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import faiss
import numpy as np
import scipy.linalg

from metricloc.matching.units import Floats, Packed, lengths, pack, unit, unpack
from metricloc.model.encoder import Features
from metricloc.model.spec import STRIPS, ModelSpec

PATCH_DIMENSIONS = 96
DESCRIPTOR_DIMENSIONS = 512
_WORDS = 48
_STRIP_DIMENSIONS = 64
_BANDS = 2  # a strip keeps its upper and lower part apart
_RESIDUAL = 0.5  # share of the word that VLAD takes away: all of it also takes away the counts
_WHITENING = 0.25  # power of the singular values that the descriptor is divided by


@dataclass(frozen=True)
class View:
    """A picture as the stages see it, or a batch of them. Every vector has unit length."""

    patches: Floats  # (P, 96)
    strips: Floats  # (7, D)
    descriptor: Floats  # (D,)


@dataclass(frozen=True)
class Whitening:
    """Leaves of a patch what tells the map's patches apart, each direction with equal weight."""

    mean: Floats  # (width,)
    basis: Floats  # (width, 96)

    @classmethod
    def fit(cls, patches: Floats) -> Whitening:
        """`patches` is a sample (n, width) of the model's, at unit length."""
        mean = patches.mean(axis=0)
        centred = patches - mean
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(patches))
        variances, axes = variances[::-1], axes[:, ::-1]
        # The floor keeps a map of one plain picture from blowing up its noise.
        spreads = np.sqrt(np.maximum(variances, max(variances.mean() / 2, 1e-6)))
        return cls(mean, (axes / spreads)[:, :PATCH_DIMENSIONS].astype(np.float32))

    def apply(self, patches: Floats) -> tuple[Floats, Floats]:
        """Unit directions (..., 96) of the model's patches, and the lengths that they had."""
        whitened = (unit(patches) - self.mean) @ self.basis
        return unit(whitened), lengths(whitened)

    def restore(self, directions: Floats, sizes: Floats) -> Floats:
        """Undo `apply`, but for what it dropped. This lets a growing map be fitted afresh."""
        inverse = (self.basis / np.sum(self.basis**2, axis=0)).T
        return (directions * sizes[..., None]) @ inverse + self.mean


@dataclass(frozen=True)
class Pooling:
    """An untrained model's global descriptor: VLAD over the patches, reduced by PCA."""

    words: Floats  # (48, 96)
    centre: Floats  # (48 * 96,)
    projection: Packed  # (up to 512, 48 * 96)

    @staticmethod
    def fit_words(patches: Floats) -> Floats:
        """`patches` is a sample (n, 96) of whitened ones."""
        count = min(_WORDS, len(patches) // 4)
        kmeans = faiss.Kmeans(
            patches.shape[1], count, niter=12, spherical=True, seed=1, min_points_per_centroid=1
        )
        kmeans.train(np.ascontiguousarray(patches))
        return np.asarray(kmeans.centroids)

    @classmethod
    def fit(cls, words: Floats, vlads: Floats) -> Pooling:
        """`vlads` is a sample (n, 48 * 96) of the places' `vlad`."""
        centre = vlads.sum(axis=0) / np.float32(len(vlads) + 4)  # a lone place must not vanish
        centred = vlads - centre
        gram = (centred @ centred.T).astype(np.float64, order="F")
        largest = max(len(gram) - DESCRIPTOR_DIMENSIONS, 0), len(gram) - 1
        energies, mixes = scipy.linalg.eigh(gram, overwrite_a=True, subset_by_index=largest)
        kept = np.flatnonzero(energies > 1e-4 * energies[-1])[::-1]
        mixes = mixes[:, kept] / energies[kept] ** ((1 + _WHITENING) / 2)
        # A rotation spreads the variance evenly, as the stored bytes and the index's codes need.
        turn, _ = np.linalg.qr(np.random.default_rng(1).standard_normal((len(kept), len(kept))))
        projection = (mixes @ turn).T.astype(np.float32) @ centred
        return cls(words, centre, pack(projection))

    def descriptor(self, patches: Floats) -> Floats:
        return unit((vlad(patches, self.words) - self.centre) @ self._projection.T)

    @cached_property
    def _projection(self) -> Floats:
        return unpack(self.projection)


@dataclass(frozen=True)
class Codebook:
    spec: ModelSpec
    whitening: Whitening
    pooling: Pooling | None  # None for a trained model, which has its own descriptor and strips

    def view(self, features: Features) -> View:
        """The views of a batch."""
        patches, _ = self.whitening.apply(features.patches)
        if self.pooling:
            return View(patches, strips(patches, self.spec), self.pooling.descriptor(patches))
        assert features.strips is not None
        assert features.descriptor is not None
        return View(patches, features.strips, features.descriptor)


def vlad(patches: Floats, words: Floats) -> Floats:
    """(..., P, 96) to (..., words * 96). Each word counts once, however much sky or road it has."""
    nearest = np.argmax(patches @ words.T, axis=-1)
    members = (nearest[..., None, :] == np.arange(len(words))[:, None]).astype(np.float32)
    residuals = members @ patches - _RESIDUAL * members.sum(axis=-1, keepdims=True) * words
    return unit(unit(residuals).reshape(*patches.shape[:-2], -1))


def strips(patches: Floats, spec: ModelSpec) -> Floats:
    """(..., P, 96) to (..., 7, bands * 64): overlapping vertical strips, left to right."""
    bands = unit(_strip_weights(*spec.grid) @ patches[..., :_STRIP_DIMENSIONS])
    return unit(bands.reshape(*patches.shape[:-2], STRIPS, -1))


@cache
def _strip_weights(rows: int, cols: int) -> Floats:
    def tents(cells: int, count: int) -> Floats:
        centres = (np.arange(cells) + 0.5) * count / cells - 0.5
        return np.maximum(0, 1 - np.abs(centres - np.arange(count)[:, None])).astype(np.float32)

    weights = np.einsum("sc,br->sbrc", tents(cols, STRIPS), tents(rows, _BANDS))
    return weights.reshape(STRIPS * _BANDS, rows * cols)
