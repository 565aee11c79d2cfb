"""The paper's raster drawn the straightforward way, with NumPy and OpenCV.

It is the peer of the speed benchmark and the oracle of the tests. It takes the entities' states
as given, so it does less work than the kernel, which also filters the tracks.
"""

import cv2
import numpy as np

from drivecore.roadmap import POLYGONS, Element, Light
from drivecore.scene import Scene
from rotr_tf.config import InputConfig
from rotr_tf.inputs import layout

_SHIFT = 8  # OpenCV takes fractions of a pixel as fixed-point numbers.


class OpenCvRaster:
    """Draws [frame, row, column, 20] for targets of one scene."""

    def __init__(self, scene: Scene, config: InputConfig) -> None:
        self.scene, self.config = scene, config
        self.shapes = [scene.road_map.points(shape) for shape in range(len(scene.road_map))]
        self.low = np.array([points.min(axis=0) for points in self.shapes]).reshape(-1, 2)
        self.high = np.array([points.max(axis=0) for points in self.shapes]).reshape(-1, 2)

    def __call__(self, origin: np.ndarray, now_s: float, entities: np.ndarray) -> np.ndarray:
        """Takes the target's position, and [frame, entity, column] states relative to it."""
        config, kinds = self.config, self.scene.road_map.kinds
        reach_m = max(config.rows, config.columns) * config.pixel_m / 2 + 1
        near = np.flatnonzero(
            ((self.low < origin + reach_m) & (self.high > origin - reach_m)).all(1)
        )
        pixels = {shape: self._fixed(self.shapes[shape] - origin) for shape in near}
        road = np.zeros((config.rows, config.columns, 3), np.uint8)
        for shape in sorted(near, key=lambda shape: kinds[shape]):
            colour = layout.ELEMENT_RGB[kinds[shape]].tolist()
            if Element(kinds[shape]) in POLYGONS:
                cv2.fillPoly(road, [pixels[shape]], colour, shift=_SHIFT)
            else:
                cv2.polylines(road, [pixels[shape]], False, colour, shift=_SHIFT)

        frames = np.zeros((config.frames, config.rows, config.columns, 20), np.float32)
        frames[..., 17:] = road / np.float32(255)
        for frame, back_s in enumerate(np.linspace(config.history_s, 0, config.frames)):
            dynamic = np.zeros_like(road)
            for shape, light in self.scene.signals.at(now_s - back_s).items():
                if shape in pixels and light != Light.UNKNOWN:
                    colour = layout.LIGHT_RGB[light].tolist()
                    cv2.polylines(dynamic, [pixels[shape]], False, colour, shift=_SHIFT)
            for index in np.flatnonzero(entities[frame, :, layout.VALID])[::-1]:
                self._draw_entity(entities[frame, index], index == 0, dynamic, frames[frame])
            frames[frame, ..., 14:17] = dynamic / np.float32(255)
        return frames

    def _draw_entity(
        self, entity: np.ndarray, is_target: bool, dynamic: np.ndarray, frame: np.ndarray
    ) -> None:
        cos, sin, length, width = entity[layout.COS : layout.WIDTH + 1]
        if cos == sin == 0:
            cos, length = 1.0, width
        corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * [length / 2, width / 2]
        box = self._fixed(entity[:2] + corners @ [[cos, sin], [-sin, cos]])
        cv2.fillPoly(
            dynamic, [box], layout.CLASS_RGB[int(entity[layout.CLASS])].tolist(), shift=_SHIFT
        )
        column, row = np.floor(self._pixels(entity[:2]) + 0.5).astype(int)
        if 0 <= row < self.config.rows and 0 <= column < self.config.columns:
            frame[row, column, slice(0, 7) if is_target else slice(7, 14)] += entity[layout.STATE]

    def _pixels(self, xy: np.ndarray) -> np.ndarray:
        return xy * [1, -1] / self.config.pixel_m + self.config.origin_px

    def _fixed(self, xy: np.ndarray) -> np.ndarray:
        return np.rint(self._pixels(xy) * 2**_SHIFT).astype(np.int32)
