"""A level pinhole camera in a world of flat ground and upright textured panels."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from metricloc.geometry import Pose
from metricloc.sources.frame import Image

WIDTH, HEIGHT = 640, 360
FOCAL = 400.0  # px
HORIZON = HEIGHT // 2
_NEAR = 0.2  # m
_RIGHT = (np.arange(WIDTH) + 0.5 - WIDTH / 2) / FOCAL  # each column's ray, per metre of depth
_DOWN = ((np.arange(HEIGHT) + 0.5 - HORIZON) / FOCAL).astype(np.float32)

Point = tuple[float, float]
Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Panel:
    """An upright rectangle standing on the ground, with its texture's left edge at `start`."""

    start: Point
    end: Point
    height: float
    texture: NDArray[np.uint8]  # (rows, cols, 4), RGBA; transparent outside the object's outline


@dataclass(frozen=True)
class Scene:
    panels: list[Panel]
    ground: Image  # seen from above; rows run along +y and columns along +x
    ground_origin: Point  # metres
    ground_scale: float  # px per metre


@dataclass(frozen=True)
class Light:
    zenith: Colour
    horizon: Colour
    sun: float  # radians from the x axis
    gain: tuple[float, float, float]  # on red, green and blue


NOON = Light(zenith=(88, 140, 220), horizon=(205, 222, 240), sun=0.9, gain=(1.0, 1.0, 1.0))
DUSK = Light(zenith=(58, 52, 110), horizon=(240, 150, 96), sun=2.6, gain=(0.82, 0.62, 0.52))


class Camera:
    """Renders one scene in one light."""

    def __init__(self, scene: Scene, light: Light) -> None:
        self._scene = scene
        self._ends = np.array([(panel.start, panel.end) for panel in scene.panels])  # (N, 2, 2)
        self._pyramids = [_pyramid(_lit(panel, light)) for panel in scene.panels]
        self._ground = cv2.transform(scene.ground, np.diag(light.gain))
        sky = np.linspace(light.zenith, light.horizon, HEIGHT)[:, None]
        self._sky = np.repeat(sky, WIDTH, axis=1).astype(np.uint8)

    def render(self, pose: Pose) -> Image:
        """The view from `pose`, of which the position and the yaw count."""
        cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
        axes = np.array([[sin, cos], [-cos, sin]])  # columns: the camera's right and forward
        image = self._sky.copy()
        image[HORIZON:] = self._floor(pose, axes)
        depths = np.full((HEIGHT, WIDTH), np.inf, np.float32)

        # Where every column's ray crosses every panel, all at once: (N, WIDTH).
        ends = (self._ends - pose.position[:2]) @ axes
        start, span = ends[:, 0, :, None], (ends[:, 1] - ends[:, 0])[:, :, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            along = (_RIGHT * start[:, 1] - start[:, 0]) / (span[:, 0] - _RIGHT * span[:, 1])
            depth = start[:, 1] + along * span[:, 1]
        hit = (along >= 0) & (along <= 1) & (depth > _NEAR)

        # Near panels come first, so that hidden ones are dropped before they are sampled.
        nearest = np.where(hit, depth, np.inf).min(axis=1)
        for index in np.argsort(nearest)[: np.isfinite(nearest).sum()]:
            first, last = np.flatnonzero(hit[index])[[0, -1]]
            cols = slice(first, last + 1)
            self._draw(
                index,
                along[index, cols].astype(np.float32),
                depth[index, cols].astype(np.float32),
                pose.position[2],
                image[:, cols],
                depths[:, cols],
            )
        return np.asarray(cv2.GaussianBlur(image, (3, 3), 0.6))

    def _floor(self, pose: Pose, axes: NDArray[np.float64]) -> Image:
        scale = self._scene.ground_scale
        origin = np.subtract(pose.position[:2], self._scene.ground_origin)
        texel_from_ray = np.eye(3)  # a ray is (right, forward, down)
        texel_from_ray[:2] = scale * np.column_stack([axes * pose.position[2], origin])
        ray_from_pixel = np.array([[1, 0, 0.5 - WIDTH / 2], [0, 0, FOCAL], [0, 1, 0.5]])
        floor = cv2.warpPerspective(
            self._ground,
            texel_from_ray @ ray_from_pixel,
            (WIDTH, HEIGHT - HORIZON),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(floor)

    def _draw(
        self,
        index: int,
        along: NDArray[np.float32],
        depth: NDArray[np.float32],
        eye_height: float,
        image: Image,
        depths: NDArray[np.float32],
    ) -> None:
        """Paint one panel into the columns that see it, `along` (0 to 1) its width at `depth`."""
        height, pyramid = self._scene.panels[index].height, self._pyramids[index]
        zoom = FOCAL / float(depth.min())  # px per metre
        top = max(int(HORIZON - (height - eye_height) * zoom), 0)
        rows = slice(top, int(HORIZON + eye_height * zoom) + 1)
        in_front = depth < depths[rows]
        if not in_front.any():
            return
        level = round(math.log2(len(pyramid[0]) / height / zoom))
        texture = pyramid[min(max(level, 0), len(pyramid) - 1)]
        v = (_DOWN[rows, None] * depth + (height - eye_height)) * (len(texture) / height) - 0.5
        u = np.tile(along * (texture.shape[1] - 1), (len(v), 1))
        patch = cv2.remap(texture, u, v, cv2.INTER_LINEAR)
        in_front &= patch[..., 3] > 127
        mask = in_front.view(np.uint8)
        cv2.copyTo(cv2.cvtColor(patch, cv2.COLOR_RGBA2RGB), mask, image[rows])
        np.copyto(depths[rows], depth, where=in_front)


def _lit(panel: Panel, light: Light) -> NDArray[np.uint8]:
    bearing = math.atan2(panel.end[1] - panel.start[1], panel.end[0] - panel.start[0])
    shade = 0.88 + 0.12 * math.sin(bearing - light.sun)
    gains = np.diag([*(shade * gain for gain in light.gain), 1.0])
    return np.asarray(cv2.transform(panel.texture, gains))


def _pyramid(texture: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
    levels = [texture]
    while len(levels) < 4:
        levels.append(np.asarray(cv2.pyrDown(levels[-1])))
    return levels
