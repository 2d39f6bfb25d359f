"""Recall of the two stages that training teaches, measured in torch between epochs."""

from __future__ import annotations

import numpy as np
import torch
from metricloc_training.data.scene import Indices, Scene
from torch import Tensor

from metricloc.map.search import Shortlist
from metricloc.matching import dtw
from metricloc.matching.presets import PRESETS

_CHUNK = 128
_SAMPLE = 500  # training queries that are scored


def validation_recall(scene: Scene, descriptors: Tensor, strips: Tensor) -> dict[str, float]:
    """Recall@1 and @5 by d_g, by d_l alone within its shortlist, and by the node's mix of both."""
    places = descriptors[scene.places]
    rankings: dict[str, list[Indices]] = {"global": [], "local": [], "reranked": []}
    depth = min(PRESETS["pure"].shortlist, len(places))
    for queries in np.array_split(scene.queries, -(-len(scene.queries) // _CHUNK)):
        cosines, rows = (
            part.cpu().numpy() for part in (descriptors[queries] @ places.T).topk(depth)
        )
        for query, found, similarity in zip(queries, scene.places[rows], cosines, strict=True):
            pair = (strips[images].float().cpu().numpy() for images in (query, found))
            local = dtw.align(dtw.costs(*pair))
            rankings["global"].append(found)
            rankings["local"].append(found[np.argsort(local)])
            mixed = Shortlist(found, similarity, local).reranked
            rankings["reranked"].append(found[np.argsort(-mixed)])
    return {
        f"{stage}_at_{top}": scene.recall(scene.queries, np.array(ranked), top)
        for stage, ranked in rankings.items()
        for top in (1, 5)
    }


def training_recall(scene: Scene, descriptors: Tensor) -> float:
    """Recall@1 by d_g of an even sample of the training queries, against the other passes."""
    queries = scene.anchors[:: -(-len(scene.anchors) // _SAMPLE)]
    passes, best = torch.from_numpy(scene.passes).to(descriptors.device), []
    for part in np.array_split(queries, -(-len(queries) // _CHUNK)):
        cosines = descriptors[part] @ descriptors.T
        best.append(cosines.masked_fill_(passes[part, None] == passes, -2).argmax(1, True))
    return scene.recall(queries, torch.cat(best).cpu().numpy(), 1)
