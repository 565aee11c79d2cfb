"""Several sweeps made into one denser cloud."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from drivecore.errors import InputError
from drivecore.geometry import transform
from drivecore.sweep import Sweep
from hrnet_maps.birdseye import BirdseyeConfig, points_in_view, require_usable
from hrnet_maps.birdseye.contrast import find_rings, ring_contrast
from hrnet_maps.birdseye.ground import find_ground
from hrnet_maps.mapping.drives import Reading

_DEFAULT_VIEW = BirdseyeConfig()


def accumulated(
    readings: Iterable[Reading | InputError], count: int, view: BirdseyeConfig = _DEFAULT_VIEW
) -> Iterator[tuple[Reading, Sweep] | InputError]:
    """Yields each reading, and its sweep accumulated with the nearest, `count` in all."""
    roads: collections.deque[Sweep] = collections.deque(maxlen=count)
    waiting: collections.deque[Reading] = collections.deque()

    def release(later: int) -> Iterator[tuple[Reading, Sweep] | InputError]:
        while len(waiting) > later:
            reading = waiting.popleft()
            try:
                yield reading, _merge(reading.sweep, roads, view)
            except InputError as error:
                yield InputError(reading.source, error.cause)

    for reading in readings:
        if isinstance(reading, InputError):
            yield reading
        elif count == 1:
            yield reading, reading.sweep
        else:
            waiting.append(reading)
            roads.append(_road(reading.sweep, view))
            yield from release((count - 1) // 2 if len(roads) == count else count)
    yield from release(0)


def accumulate(
    target: Sweep, others: Sequence[Sweep], view: BirdseyeConfig = _DEFAULT_VIEW
) -> Sweep:
    """Adds the ground returns of other sweeps to a sweep. All need `world_from_sensor`.

    Returns:
        A sweep with the id, frame and pose of `target`. Only its own obstacles are in it, since
        moving vehicles would smear. Its intensities are in units of each sweep's noise.
    """
    return _merge(target, [_road(sweep, view) for sweep in (target, *others)], view)


def _road(sweep: Sweep, view: BirdseyeConfig) -> Sweep:
    """Returns the ground all round a sweep, levelled while its rings can still be told apart."""
    points, brightness = [], []
    for turn in np.array([(1, 1, 1), (-1, -1, 1)], np.float32):
        turned = dataclasses.replace(sweep, xyz=sweep.xyz * turn)
        xyz, intensity = points_in_view(turned, view.ahead_m, view.side_m)
        ground = find_ground(xyz, view.ahead_m, view.side_m)
        xyz, intensity = xyz[ground.on_ground], intensity[ground.on_ground]
        points.append(xyz * turn)
        brightness.append(ring_contrast(find_rings(xyz, ground.z_at_car_m), intensity)[0])
    levelled = np.concatenate(points), np.concatenate(brightness)
    return Sweep(sweep.sweep_id, *levelled, world_from_sensor=sweep.world_from_sensor)


def _merge(target: Sweep, roads: Sequence[Sweep], view: BirdseyeConfig) -> Sweep:
    xyz, intensity = points_in_view(target, view.ahead_m, view.side_m)
    require_usable(target, intensity, view)
    standing = xyz[find_ground(xyz, view.ahead_m, view.side_m).standing]
    target_from_world = np.linalg.inv(target.pose)
    moved = [transform((target_from_world @ r.pose).astype(np.float32), r.xyz) for r in roads]
    brightness = [np.zeros(len(standing), np.float32), *(road.intensity for road in roads)]
    return dataclasses.replace(
        target,
        xyz=np.concatenate([standing, *moved]),
        intensity=np.concatenate(brightness),
        laser=None,
    )
