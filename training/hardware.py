"""The device, its arithmetic, and the other processes when torchrun started several."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
from metricloc_training.recipe import Recipe
from torch import Tensor
from torch import distributed as dist

from metricloc.errors import MetriclocError

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_PATIENCE = timedelta(hours=12)  # the others wait while the first process scores a large set

T = TypeVar("T")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    rank: int = 0
    processes: int = 1

    @property
    def leads(self) -> bool:
        """The first process alone writes the model's folder and talks to the user."""
        return self.rank == 0

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, _TYPES[self.precision], self.precision != "fp32")

    def share(self, items: Tensor) -> Tensor:
        """This process's part of the work."""
        return items[self.rank :: self.processes]

    def gather(self, part: Tensor, count: int) -> Tensor:
        """The `count` rows of all the processes' parts, with a gradient through this one's."""
        if self.processes == 1:
            return part
        whole = part.new_zeros(count, *part.shape[1:])
        self.share(whole).copy_(part.detach())
        dist.all_reduce(whole)
        # Each process computes the whole loss, and DDP then averages what should be summed.
        self.share(whole).add_(self.processes * (part - part.detach()))
        return whole

    def agree(self, decide: Callable[[], T]) -> T:
        """What the first process decides or does, in every process; so too its refusal."""
        if self.processes == 1:
            return decide()
        result: list[Any] = [None]
        if self.leads:
            try:
                result = [decide()]
            except MetriclocError as error:
                result = [error]
        dist.broadcast_object_list(result)
        if isinstance(result[0], MetriclocError):
            raise result[0]
        return result[0]


@contextmanager
def open_hardware(recipe: Recipe) -> Iterator[Hardware]:
    gpu = recipe.device == "cuda" or (recipe.device == "auto" and torch.cuda.is_available())
    device = torch.device("cpu")
    if gpu:
        number, present = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
        if number >= present:
            raise MetriclocError(f"device: cuda needs GPU {number + 1}, and torch sees {present}")
        device = torch.device("cuda", number)
        torch.cuda.set_device(device)
    precision = _fastest(gpu) if recipe.precision == "auto" else recipe.precision
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Hardware(device, precision)
        return
    dist.init_process_group("nccl" if gpu else "gloo", timeout=_PATIENCE)
    try:
        yield Hardware(device, precision, dist.get_rank(), dist.get_world_size())
    finally:
        dist.destroy_process_group()


def _fastest(gpu: bool) -> str:
    """bf16 only where it is native: emulated, it is far slower than fp32."""
    if gpu:
        return "bf16" if torch.cuda.get_device_capability()[0] >= 8 else "fp16"
    cpu = Path("/proc/cpuinfo")
    flags = set(cpu.read_text().split()) if cpu.exists() else set()
    return "bf16" if flags & {"avx512_bf16", "amx_bf16"} else "fp32"
