"""Training batches, as a pure function of the seed and the step."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from drivecore.arrays import Arrays, FloatArray, IntArray
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, birdseye
from hrnet_maps.birdseye.polylines import clip_to_view
from hrnet_maps.config import RunConfig
from hrnet_maps.datasets import targets
from hrnet_maps.datasets.fields import field_targets
from hrnet_maps.datasets.labelled import LabelledSweeps

LEVELS = 127
"""An image is kept in whole numbers of one byte, of which this many make 1."""

_ORDER, _AUGMENTATION = range(2)  # Independent random streams.


class Frame(NamedTuple):
    """A labelled bird's-eye image, of which only the pixels that hold something are kept.

    Attributes:
        pixels: [pixel, (row, column)].
        values: [pixel, channel] int8, in units of 1/127.
        boundaries: Each [point, xy].
    """

    pixels: IntArray
    values: IntArray
    boundaries: Labels

    @classmethod
    def draw(cls, sweep: Sweep, boundaries: Sequence[FloatArray], config: BirdseyeConfig) -> Self:
        """Draws a sweep, and keeps of its boundaries what is in view."""
        image = birdseye(sweep, config)
        rows, columns = np.nonzero(np.abs(image) @ np.ones(image.shape[-1], image.dtype))
        pixels = np.stack([rows, columns], -1).astype(np.int16)
        lines = Labels.of(boundaries).map(lambda line: clip_to_view(line, config))
        return cls(pixels, np.rint(image[rows, columns] * LEVELS).astype(np.int8), lines)

    def levels(self, config: BirdseyeConfig) -> IntArray:
        """Returns [row, column, channel] int8."""
        image = np.zeros(config.shape, np.int8)
        image[tuple(self.pixels.T)] = self.values
        return image

    def image(self, config: BirdseyeConfig) -> FloatArray:
        """Returns [row, column, channel] float32."""
        return self.levels(config) * np.float32(1 / LEVELS)

    def moved(self, mirror: bool, shift: int, config: BirdseyeConfig) -> Self:
        """Returns it mirrored or not, and then moved `shift` pixels to the right."""
        row, column = self.pixels.T
        column = (config.columns - 1 - column if mirror else column) + shift
        inside = (column >= 0) & (column < config.columns)
        scale, offset_m = (1, -1 if mirror else 1), (0, -shift * config.pixel_m[1])
        lines = self.boundaries.map(lambda line: line * scale + offset_m)
        pixels = np.stack([row[inside], column[inside]], -1)
        return type(self)(pixels, self.values.compress(inside, axis=0), lines)

    def scaled(self, gains: FloatArray) -> Self:
        """Returns it with each channel multiplied by its [channel] gain, up to full scale."""
        values = np.clip(np.rint(self.values * gains.astype(np.float32)), -LEVELS, LEVELS)
        return self._replace(values=values.astype(np.int8))


class ExampleStream:
    """Shuffles the sweeps anew for each pass. Each is read or simulated when it is first wanted."""

    def __init__(self, sweeps: LabelledSweeps, config: RunConfig) -> None:
        self._sweeps, self._config = sweeps, config
        self._frames: dict[int, Frame] = {}
        self._order = functools.lru_cache(2)(self._shuffle)

    def batch(self, step: int, rows: slice = slice(None)) -> Arrays:
        """Returns some rows of a step's batch: the images, and the targets that the losses need.

        The `fields` design gets its images as `levels`, a quarter of the size of `image`. In the
        first stage of training the other lacks `y_m`, the lines to draw.
        """
        size = self._config.train.batch_size
        examples = [self._example(step * size + row) for row in range(size)[rows]]
        drawing = step >= self._config.loss.draw_from_step
        names = [name for name in examples[0] if drawing or name != "y_m"]
        return {name: np.stack([one[name] for one in examples]) for name in names}

    def frame(self, index: int) -> Frame:
        """Returns one sweep, drawn."""
        if index in self._frames:
            return self._frames[index]
        frame = Frame.draw(*self._sweeps[index], self._config.model.image)
        if index < self._config.data.cached_sweeps:
            self._frames[index] = frame
        return frame

    def _shuffle(self, passes: int) -> IntArray:
        random = np.random.default_rng([self._config.train.seed, _ORDER, passes])
        return random.permutation(len(self._sweeps))

    def _example(self, number: int) -> Arrays:
        model, data = self._config.model, self._config.data
        passes, place = divmod(number, len(self._sweeps))
        frame = self.frame(int(self._order(passes)[place]))
        random = np.random.default_rng([self._config.train.seed, _AUGMENTATION, number])
        reach = round(data.shift_m / model.image.pixel_m[1])
        shift = int(random.integers(-reach, reach + 1))
        frame = frame.moved(random.random() < data.mirror, shift, model.image)
        if data.gain_noise:
            frame = frame.scaled(random.lognormal(0, data.gain_noise, len(model.image.channels)))
        if model.design == "fields":
            return {"levels": frame.levels(model.image), **field_targets(frame.boundaries, model)}
        lines = targets.drawable(frame.boundaries, model)
        wanted = targets.make_targets(lines, model, data.start_noise_m, random)
        if model.baseline_only or self._config.loss.band or self._config.loss.line:
            wanted |= targets.dense_targets(lines, model)
        return {"image": frame.image(model.image), **wanted}
