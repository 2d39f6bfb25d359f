"""Other place recognisers, written plainly: `fit` takes the map's JPEG files, `locate` one more."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import faiss
import numpy as np
import timm
import torch
from numpy.typing import NDArray

from metricloc.matching import dtw
from metricloc.matching.units import Floats, unit
from metricloc.model.graph import MEAN, STD
from metricloc.model.spec import BACKBONES, STRIPS

SIDE = 224


def eager(backbone: str) -> torch.nn.Module:
    hub_name = BACKBONES[backbone].hub_id.removeprefix("timm/")
    return timm.create_model(hub_name, pretrained=True, num_classes=0, img_size=SIDE).eval()


def _tensor(file: Path) -> torch.Tensor:
    picture = cv2.resize(cv2.imread(str(file)), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    scaled = (picture[..., ::-1] / 255 - MEAN) / STD
    return torch.from_numpy(scaled.astype(np.float32)).permute(2, 0, 1)[None]


def _words(sample: Floats, count: int) -> Floats:
    kmeans = faiss.Kmeans(sample.shape[1], count, niter=10, seed=1, min_points_per_centroid=1)
    kmeans.train(sample[:: max(1, len(sample) // 50_000)])
    return np.asarray(kmeans.centroids)


class TwoStageDeit:
    """ImageNet's DeiT-S: the class token's 20 best places, ranked by DTW over GeM strips."""

    name = "Two-stage DeiT-S, untrained, PyTorch"

    def __init__(self) -> None:
        self._network = eager("deit_small")

    def fit(self, files: Sequence[Path]) -> None:
        self._tokens, self._strips = map(np.stack, zip(*map(self._describe, files), strict=True))

    def locate(self, file: Path) -> int:
        token, strips = self._describe(file)
        best = np.argsort(-self._tokens @ token)[:20]
        return int(best[dtw.align(dtw.costs(strips, self._strips[best])).argmin()])

    @torch.inference_mode()
    def _describe(self, file: Path) -> tuple[Floats, Floats]:
        tokens = self._network.forward_features(_tensor(file))[0]
        grid = tokens[1:].reshape(2 * STRIPS, STRIPS, 2, -1).clamp(min=1e-6)
        return unit(tokens[0].numpy()), unit(grid.pow(3).mean((0, 2)).pow(1 / 3).numpy())


class AnyLoc:
    """Value vectors of DINOv2-S's last block, pooled by VLAD over 32 words fitted to the map."""

    name = "AnyLoc's recipe on DINOv2-S, PyTorch"

    def __init__(self) -> None:
        self._network = eager("dinov2_small")
        self._last = self._network.blocks[-1]
        self._network.blocks, self._network.norm = self._network.blocks[:-1], self._last.norm1

    def fit(self, files: Sequence[Path]) -> None:
        patches = [self._patches(file) for file in files]
        self._words = _words(np.concatenate(patches), 32)
        self._places = np.stack([self._vlad(place) for place in patches])

    def locate(self, file: Path) -> int:
        return int(np.argmax(self._places @ self._vlad(self._patches(file))))

    @torch.inference_mode()
    def _patches(self, file: Path) -> Floats:
        tokens = self._network.forward_features(_tensor(file))[0, 1:]
        return unit(self._last.attn.qkv(tokens).chunk(3, dim=1)[2].numpy())

    def _vlad(self, patches: Floats) -> Floats:
        nearest = np.argmax(patches @ unit(self._words).T, axis=1)
        residuals = [(patches[nearest == n] - word).sum(0) for n, word in enumerate(self._words)]
        return unit(unit(np.stack(residuals)).ravel())


class OrbBagOfWords:
    """1,000 ORB features, tf-idf over 2,048 words, and epipolar RANSAC on the 10 best places."""

    name = "ORB bag of words with RANSAC, OpenCV"

    def __init__(self) -> None:
        self._orb, self._matcher = cv2.ORB_create(1000), cv2.BFMatcher(cv2.NORM_HAMMING)

    def fit(self, files: Sequence[Path]) -> None:
        self._places = [self._features(file) for file in files]
        bits = np.unpackbits(np.concatenate([codes[::5] for _, codes in self._places]), axis=1)
        self._vocabulary = faiss.IndexBinaryFlat(bits.shape[1])
        self._vocabulary.add(np.packbits(_words(bits.astype(np.float32), 2048) > 0.5, axis=1))
        counts = np.stack([self._counts(codes) for _, codes in self._places])
        self._rarity = np.log(len(counts) / (1 + np.count_nonzero(counts, axis=0)))
        self._bags = unit(counts * self._rarity)

    def locate(self, file: Path) -> int:
        query = self._features(file)
        best = np.argsort(-self._bags @ (self._counts(query[1]) * self._rarity))[:10]
        return int(max(best, key=lambda row: self._inliers(*query, *self._places[row])))

    def _features(self, file: Path) -> tuple[Floats, NDArray[np.uint8]]:
        points, codes = self._orb.detectAndCompute(cv2.imread(str(file), 0), None)
        return cv2.KeyPoint_convert(points), codes if points else np.empty((0, 32), np.uint8)

    def _counts(self, codes: NDArray[np.uint8]) -> NDArray[np.intp]:
        words = self._vocabulary.search(codes, 1)[1].ravel()
        return np.bincount(words, minlength=self._vocabulary.ntotal)

    def _inliers(
        self, ours: Floats, our_codes: NDArray[np.uint8], theirs: Floats, codes: NDArray[np.uint8]
    ) -> int:
        nearest = self._matcher.knnMatch(our_codes, codes, 2) if len(codes) > 1 else ()
        pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.8 * b.distance]
        if len(pairs) < 15:
            return 0
        first, second = np.array(pairs).T
        _, kept = cv2.findFundamentalMat(ours[first], theirs[second], cv2.FM_RANSAC, 3, 0.99)
        return 0 if kept is None else int(kept.sum())
