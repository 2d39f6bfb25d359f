"""Feeds the blocks that learn: the frozen stem's tokens, from a cache or from augmented images."""

from __future__ import annotations

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from metricloc_training.data.scene import Scene
from metricloc_training.hardware import Hardware
from metricloc_training.network import Network
from metricloc_training.progress import bar, say
from numpy.lib.format import open_memmap
from torch import Tensor
from torchvision.transforms import v2

from metricloc.model.encoder import prepare


class Tokens:
    """With a `cache` path, the stem runs once per image. The cache outlives a kill."""

    def __init__(
        self, scene: Scene, network: Network, hardware: Hardware, cache: Path | None = None
    ) -> None:
        self.scene, self.network, self.hardware = scene, network, hardware
        # A few images at a time stay in the processor's cache; a GPU wants many.
        self._chunk = 8 if hardware.device.type == "cpu" else 256
        self._cached = self._open(cache) if cache else None
        width, height = network.spec.size
        shape = 0.8 * width / height, 1.25 * width / height
        self._augment = v2.Compose([
            v2.RandomResizedCrop((height, width), (0.6, 1.0), shape),
            v2.ColorJitter(0.4, 0.4, 0.4, 0.05),
            v2.RandomGrayscale(0.1),
        ])  # fmt: skip

    def pictures(self, images: Tensor) -> Tensor:
        """uint8 (B, H, W, 3): the pixels that the node would see."""
        spec, frames = self.network.spec, [self.scene.frames[i] for i in images.tolist()]
        with ThreadPoolExecutor() as pool:
            pictures = list(pool.map(lambda frame: prepare(frame.load(spec.size), spec), frames))
        stacked = np.array(pictures, np.uint8).reshape(-1, *spec.size[::-1], 3)
        return torch.from_numpy(stacked).to(self.hardware.device)

    def __call__(self, images: Tensor, *, augment: bool = False) -> Tensor:
        """fp16 (B, 1 + patches, width)."""
        if augment or self._cached is None:
            return self._compute(images, augment)
        tokens, known = self._cached
        missing = images[~known[images.numpy()]]
        if len(missing):
            tokens[missing.numpy()] = self._compute(missing, False).cpu().numpy()
            known[missing.numpy()] = True
        return torch.from_numpy(tokens[images.numpy()]).to(self.hardware.device)

    @torch.no_grad()
    def describe(self, title: str, token_share: float = 1.0) -> tuple[Tensor, Tensor]:
        """The descriptors (N, D) and fp16 strips (N, 7, width) of the whole scene."""
        hardware, network, count = self.hardware, self.network, len(self.scene)
        descriptors, strips = [], []
        with bar(title, count, "image", hardware.leads) as progress:
            for images in torch.arange(count).split(self._chunk * hardware.processes):
                kept = network.draw_patches(len(images), token_share) if token_share < 1 else None
                tokens = self(hardware.share(images))
                kept = None if kept is None else hardware.share(kept)
                with hardware.autocast():
                    token, local, _ = network(tokens, kept)
                descriptors.append(network.embed(token))
                strips.append(local.half())
                progress.update(len(images))
        return hardware.gather(torch.cat(descriptors), count), hardware.gather(
            torch.cat(strips), count
        )

    def _compute(self, images: Tensor, augment: bool) -> Tensor:
        pictures = self.pictures(images)
        if augment:
            # Each image has its own draw, whichever process it falls to.
            seed = int(torch.randint(2**31, ()))
            with torch.random.fork_rng(devices=[]):
                for picture, image in zip(
                    pictures.permute(0, 3, 1, 2), images.tolist(), strict=True
                ):
                    torch.default_generator.manual_seed(seed + image)
                    picture.copy_(self._augment(picture))
        with self.hardware.autocast():
            parts = [self.network.stem(part) for part in pictures.split(self._chunk)]
        return torch.cat(parts)

    def _open(self, folder: Path) -> tuple[np.memmap, np.memmap] | None:
        spec = self.network.spec
        shape = len(self.scene), 1 + spec.rows * spec.cols, self.network.width
        tokens, known = folder / "tokens.npy", folder / "known.npy"
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / "ready").exists():
                size = 2 * int(np.prod(shape))
                if size > shutil.disk_usage(folder).free / 2:
                    say(f"No room for a cache of {size / 1e9:.1f} GB: training is slower without.")
                    return None
                open_memmap(tokens, "w+", np.float16, shape)
                open_memmap(known, "w+", np.bool_, shape[:1])
                (folder / "ready").touch()
        return open_memmap(tokens), open_memmap(known)
