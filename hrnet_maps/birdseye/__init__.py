"""The bird's-eye image of a sweep: the network's input."""

import dataclasses
from typing import Literal, get_args

import numpy as np

from drivecore.arrays import BoolArray, FloatArray, IntArray
from drivecore.compiled import kernel
from drivecore.configs import Count, Positive
from drivecore.errors import InputError, UserError
from drivecore.sweep import Sweep
from hrnet_maps.birdseye.contrast import find_rings, ring_contrast, ring_relief
from hrnet_maps.birdseye.ground import find_ground

Channel = Literal[
    "intensity",
    "contrast",
    "occupancy",
    "height",
    "obstacle",
    "brightness",
    "density",
    "relief",
    "roughness",
]
CHANNELS: tuple[Channel, ...] = get_args(Channel)
STREET_CHANNELS = CHANNELS[1:]

_KNEE = 4.0  # In units of noise. Brighter paint saturates, so it looks alike on all sensors.
_ASPHALT = 0.2  # In the intensity channel, which must tell asphalt from no return.
_KERB_M = 0.15
_RELIEF_UNIT_M, _ROUGHNESS_UNIT_M = 0.01, 0.004
_CROWDED_RETURNS = 4.0
_ENOUGH_RETURNS = 8.0  # Beyond this, what remains in a pixel is the road's texture and not noise.
_FULL_WEIGHT = 0.5  # A pixel with less of a return than this fades towards zero.


@dataclasses.dataclass(frozen=True)
class BirdseyeConfig:
    """The image's size and content. The car is at the middle of the bottom edge, and left is left.

    Every channel is zero where nothing was seen:

    - `intensity`, 0 to 1: brightness with each laser's bias removed. Asphalt is 0.2.
    - `contrast`, 0 to 1: brightness over both sides, so lines show and verges' edges do not.
    - `occupancy`, 0 to 1: whether the ground gave a return.
    - `height`, -1 to 1: the return's height above the smoothed ground, in units of 15 cm.
    - `obstacle`, 0 to 1: whether something stands there.
    - `brightness`, -1 to 1: over or under the surface around, so gutters and verges show too.
    - `density`, 0 to 1: how many returns there are. They crowd on the face of a kerb.
    - `relief`, -1 to 1: height over the same ring nearby, which shows steps of a few centimetres.
    - `roughness`, 0 to 1: how much the height varies from return to return, as it does in grass.

    Attributes:
        rows: Pixels from `ahead_m` down to the car.
        columns: Pixels from `side_m` on the left to `side_m` on the right.
        ahead_m: How far the image reaches forwards.
        side_m: How far it reaches to each side.
        channels: Which of the above, in order.
    """

    rows: Count = 96
    columns: Count = 480
    ahead_m: Positive = 48.0
    side_m: Positive = 24.0
    channels: tuple[Channel, ...] = ("contrast", "occupancy", "height", "obstacle")

    def __post_init__(self) -> None:
        if not self.channels or not set(self.channels) <= set(CHANNELS):
            raise UserError(f"channels must be some of {', '.join(CHANNELS)}, not {self.channels}")

    @property
    def shape(self) -> tuple[int, int, int]:
        """(rows, columns, channels)."""
        return self.rows, self.columns, len(self.channels)

    @property
    def pixel_m(self) -> tuple[float, float]:
        """A pixel's length along x and its width along y."""
        return self.ahead_m / self.rows, 2 * self.side_m / self.columns


PAPER = BirdseyeConfig(rows=960, columns=960, channels=("intensity",))


def to_pixels(xy: FloatArray, config: BirdseyeConfig) -> FloatArray:
    """Returns [..., (row, column)] for [..., xy] metres. Pixel centres have whole coordinates."""
    return (np.array([config.ahead_m, config.side_m]) - xy) / config.pixel_m - 0.5


def to_metres(pixels: FloatArray, config: BirdseyeConfig) -> FloatArray:
    """Returns [..., xy] metres for [..., (row, column)]: the inverse of `to_pixels`."""
    return np.array([config.ahead_m, config.side_m]) - (np.asarray(pixels) + 0.5) * config.pixel_m


def birdseye(sweep: Sweep, config: BirdseyeConfig) -> FloatArray:
    """Draws the ground from above.

    The scale of the intensities, the order of the points and the height of the sensor make no
    difference. Each return is shared among four pixels, which keeps its position within a pixel.

    Returns:
        [row, column, channel] float32. A sweep of no points gives zeros.

    Raises:
        InputError: If there are points but none in view, or if they all have one intensity.
    """
    image = np.zeros(config.shape, np.float32)
    xyz, intensity = points_in_view(sweep, config.ahead_m, config.side_m)
    require_usable(sweep, intensity, config)
    ground = find_ground(xyz, config.ahead_m, config.side_m)
    on_ground = np.flatnonzero(ground.on_ground)
    road = xyz.take(on_ground, axis=0)
    rings = find_rings(road, ground.z_at_car_m)
    excess, ridge = ring_contrast(rings, intensity[on_ground])
    view = (float(config.ahead_m), float(config.side_m))
    values = [excess, ridge, ground.height_m[on_ground]]
    if {"relief", "roughness"} & set(config.channels):
        values += ring_relief(rings, values[-1])
    seen, returns, means = _splat(road, np.stack(values, -1), *view, config.rows, config.columns)
    occupancy = np.minimum(returns / _FULL_WEIGHT, 1)
    # Noise averages out where a pixel has several returns, so a faint line counts for more there.
    evidence = np.sqrt(np.minimum(returns, _ENOUGH_RETURNS))
    pixels = image.reshape(-1, len(config.channels))
    for index, name in enumerate(config.channels):
        match name:
            case "intensity":
                brightness = _ASPHALT + (1 - _ASPHALT) * _saturate(means[0])
                pixels[seen, index] = occupancy * np.maximum(brightness, _ASPHALT / 4)
            case "contrast":
                pixels[seen, index] = occupancy * np.maximum(_saturate(means[1] * evidence), 0)
            case "occupancy":
                pixels[seen, index] = occupancy
            case "height":
                pixels[seen, index] = occupancy * np.clip(means[2] / _KERB_M, -1, 1)
            case "brightness":
                pixels[seen, index] = occupancy * _saturate(means[0] * evidence)
            case "density":
                pixels[seen, index] = returns / (returns + _CROWDED_RETURNS)
            case "relief":
                pixels[seen, index] = occupancy * _saturate(means[3] / _RELIEF_UNIT_M)
            case "roughness":
                pixels[seen, index] = occupancy * _saturate(means[4] / _ROUGHNESS_UNIT_M)
            case "obstacle":
                _mark(xyz, ground.standing, *view, image[..., index])
    return image


def points_in_view(sweep: Sweep, ahead_m: float, side_m: float) -> tuple[FloatArray, FloatArray]:
    """Returns [point, xyz] and [point] intensity, in float32, of the points in a view."""
    xyz, intensity = (np.ascontiguousarray(a, np.float32) for a in (sweep.xyz, sweep.intensity))
    if xyz.shape != (len(intensity), 3):
        raise ValueError(f"points of shape {xyz.shape} do not fit {len(intensity)} intensities")
    return _crop(xyz, intensity, float(ahead_m), float(side_m))


def require_usable(sweep: Sweep, intensity: FloatArray, config: BirdseyeConfig) -> None:
    """Raises `InputError` if the [point] intensities in a sweep's view cannot show paint."""
    if len(sweep.xyz) == 0:
        return
    if len(intensity) == 0:
        low, high = sweep.xyz.min(axis=0), sweep.xyz.max(axis=0)
        extent = ", ".join(
            f"{n} {a:.1f} to {b:.1f}" for n, a, b in zip("xyz", low, high, strict=True)
        )
        raise InputError(
            sweep.sweep_id,
            f"has no point in view (x 0 to {config.ahead_m:g} m, y within {config.side_m:g} m); "
            f"its {len(sweep.xyz):,} points span {extent}. They must be in metres around the "
            "sensor; --forward names the axis that points ahead",
        )
    if intensity.min() == intensity.max():
        raise InputError(
            sweep.sweep_id,
            f"has the constant intensity {intensity[0]:g} in view, so no paint can show; "
            "--intensity_field names another field",
        )


def _saturate(noise_units: FloatArray) -> FloatArray:
    return noise_units / np.sqrt(_KNEE**2 + noise_units**2)


@kernel
def _crop(
    xyz: FloatArray, intensity: FloatArray, ahead_m: float, side_m: float
) -> tuple[FloatArray, FloatArray]:
    kept_xyz, kept_intensity, count = np.empty_like(xyz), np.empty_like(intensity), 0
    for point in range(len(xyz)):
        x, y, z = xyz[point, 0], xyz[point, 1], xyz[point, 2]
        if 0 <= x <= ahead_m and abs(y) <= side_m and np.isfinite(z + intensity[point]):
            kept_xyz[count, 0], kept_xyz[count, 1], kept_xyz[count, 2] = x, y, z
            kept_intensity[count] = intensity[point]
            count += 1
    return kept_xyz[:count], kept_intensity[:count]


@kernel
def _splat(
    xyz: FloatArray, values: FloatArray, ahead_m: float, side_m: float, rows: int, columns: int
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Shares each point's [point, kind] values among four pixels.

    Returns:
        For the pixels that got a share: [pixel] flat indices, [pixel] how many points' worth they
        got, and [kind, pixel] the weighted means.
    """
    kinds = values.shape[1]
    rows_per_m, columns_per_m = rows / ahead_m, columns / (2 * side_m)
    sums = np.zeros((rows * columns, kinds + 1), np.float32)
    for point in range(len(xyz)):
        row = (ahead_m - xyz[point, 0]) * rows_per_m - 0.5
        column = (side_m - xyz[point, 1]) * columns_per_m - 0.5
        top, left = int(row + 1) - 1, int(column + 1) - 1
        for i in range(max(top, 0), min(top + 2, rows)):
            for j in range(max(left, 0), min(left + 2, columns)):
                weight = np.float32((1 - abs(row - i)) * (1 - abs(column - j)))
                sums[i * columns + j, kinds] += weight
                for kind in range(kinds):
                    sums[i * columns + j, kind] += weight * values[point, kind]
    seen = np.flatnonzero(sums[:, kinds] > 0)
    returns, means = np.empty(len(seen), np.float32), np.empty((kinds, len(seen)), np.float32)
    for index, pixel in enumerate(seen):
        returns[index] = sums[pixel, kinds]
        for kind in range(kinds):
            means[kind, index] = sums[pixel, kind] / returns[index]
    return seen, returns, means


@kernel
def _mark(
    xyz: FloatArray, chosen: BoolArray, ahead_m: float, side_m: float, plane: FloatArray
) -> None:
    """Sets to 1 the pixels of a [row, column] plane that hold a chosen point."""
    rows, columns = plane.shape
    rows_per_m, columns_per_m = rows / ahead_m, columns / (2 * side_m)
    for point in range(len(xyz)):
        if chosen[point]:
            row = int((ahead_m - xyz[point, 0]) * rows_per_m)
            column = int((side_m - xyz[point, 1]) * columns_per_m)
            plane[min(row, rows - 1), min(column, columns - 1)] = 1
