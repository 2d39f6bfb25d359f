"""What a model is, apart from its weights."""

from __future__ import annotations

from dataclasses import dataclass

STRIPS = 7
DEFAULT_MODEL = "dinov2_small"
DESCRIPTORS = ("vlad", "class_token")
BLOCKS = 12


@dataclass(frozen=True)
class Backbone:
    hub_id: str
    patch: int
    width: int
    heads: int


BACKBONES = {
    "dinov2_small": Backbone("timm/vit_small_patch14_dinov2.lvd142m", 14, 384, 6),
    "dinov2_base": Backbone("timm/vit_base_patch14_dinov2.lvd142m", 14, 768, 12),
    "deit_small": Backbone("timm/deit_small_patch16_224.fb_in1k", 16, 384, 6),
    "deit_tiny": Backbone("timm/deit_tiny_patch16_224.fb_in1k", 16, 192, 3),
}


@dataclass(frozen=True)
class ModelSpec:
    backbone: str
    rows: int = 11  # of patches
    cols: int = 14
    floor_rows: int = 2  # the lowest show floor, road or the robot itself, and describe no place
    depth: int = BLOCKS  # blocks that run before the class token and the strips are read
    patch_block: int = 11  # its value vectors describe the patches; counted from 0
    descriptor: str = "vlad"  # "vlad" pools patches; "class_token" is what training teaches
    gem_p: float = 3.0

    def __post_init__(self) -> None:
        if self.backbone not in BACKBONES:
            raise ValueError(f"unknown backbone {self.backbone!r}")
        if self.descriptor not in DESCRIPTORS:
            raise ValueError(f"unknown descriptor {self.descriptor!r}")
        if not (4 <= self.rows <= 64 and STRIPS <= self.cols <= 64 and self.cols % STRIPS == 0):
            raise ValueError(f"a grid has 4 to 64 rows, and up to 63 columns in steps of {STRIPS}")
        if not 0 <= self.floor_rows <= self.rows // 2:
            raise ValueError("floor_rows must leave half of the rows")
        if not 0 <= self.patch_block < self.depth <= BLOCKS:
            raise ValueError(f"patch_block must be below depth, and depth at most {BLOCKS}")

    @property
    def grid(self) -> tuple[int, int]:
        """(rows, columns) of the patches that describe a place, from the top left."""
        return self.rows - self.floor_rows, self.cols

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) in pixels of the network's input."""
        patch = BACKBONES[self.backbone].patch
        return self.cols * patch, self.rows * patch
