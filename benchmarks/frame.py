"""A whole frame, from a 640 x 360 JPEG file to an answer, against DINOv2-S's bare PyTorch pass."""

from __future__ import annotations

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch

from benchmarks.baselines import SIDE, eager
from benchmarks.trials import LEFT, NIGHT, RIGHT, Cut, print_table
from metricloc import Localizer, Source, build_map, open_source

ROUNDS = 8  # the two take turns, so that both meet the same state of the machine
_REST_S = 0.3  # for which PyTorch's threads spin after their last job


def _at_360p(cut: Cut, folder: Path) -> Source:
    folder.mkdir()
    for frame in cut.source():
        picture = cv2.resize(frame.load(None), (640, 360), interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / frame.name), picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])
    return open_source(folder)


@torch.inference_mode()
def main() -> None:
    network, batch = eager("dinov2_small"), torch.randn(1, 3, SIDE, SIDE)
    bare, whole, stages = [], [], []
    with TemporaryDirectory() as folder:
        frames = [*_at_360p(RIGHT, Path(folder, "day")), *NIGHT.source()]
        build_map(LEFT.source(), Path(folder, "map"))
        localizer = Localizer(Path(folder, "map"))
        for turn in np.array_split(np.arange(len(frames)), ROUNDS):
            for _ in range(12):
                start = time.perf_counter()
                network(batch)
                bare.append((time.perf_counter() - start) * 1e3)
            time.sleep(_REST_S)
            for number in turn:
                start = time.perf_counter()
                stages.append(localizer.localize(frames[number]).timings_ms)
                whole.append((time.perf_counter() - start) * 1e3)
    times = {name: [timings[name] for timings in stages] for name in stages[0]}
    times |= {"Whole frame": whole, "Bare eager fp32 PyTorch, 224 x 224": bare}
    rows = [[name, *np.percentile(ms, [50, 99]).round(1)] for name, ms in times.items()]
    rows.append(["Ratio of the medians", f"{np.median(bare) / np.median(whole):.2f}", ""])
    print_table([f"{localizer.provider}, {localizer.precision}", "median (ms)", "p99 (ms)"], rows)


if __name__ == "__main__":
    main()
