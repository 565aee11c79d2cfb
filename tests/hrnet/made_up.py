"""Tiny configurations, and a road that owes nothing to the simulator."""

import numpy as np

from drivecore import configs
from drivecore.formats.lidar.geojson import write_boundaries
from drivecore.sweep import Sweep
from hrnet_maps.config import PRESETS

_TINY = {
    # With `design=recurrent` it has the first release's counter and drawer.
    "compact": {"rows": 24, "columns": 96, "regions": (2, 12), "crop": (4, 8), "patch": (4, 1)}
    | {"attending_levels": 1, "candidates": 2, "stride_m": 6, "strides": 2, "vertices": 4}
    | {"review_width": 8},
    "paper": {"rows": 32, "columns": 32, "regions": (2, 4), "crop": (36, 8), "patch": (18, 2)},
    # Its deeper level has fewer pixels than there are regions.
    "paper_small": {"rows": 8, "columns": 32, "regions": (2, 8), "crop": (8, 8), "patch": (8, 2)},
}
_SMALL = {
    **{"widths": (8, 16), "blocks": (1, 1), "counter.width": 4, "drawer.width": 4},
    **{"drawer.steps": 2, "max_boundaries": 2, "simulated_sweeps": 8, "val_sweeps": 1},
    **{"batch_size": 2, "warmup_steps": 0, "draw_from_step": 0, "precision": "float32"},
}


def tiny_flags(preset):
    return [f"--set={key}={value}" for key, value in (_SMALL | _TINY[preset]).items()]


TINY_FLAGS = tiny_flags("compact")


def tiny(preset="compact", **changes):
    return configs.override(PRESETS[preset], _SMALL | _TINY[preset] | changes)


def painted_road(offsets_m=(1.8, -1.7), seed=0):
    """Returns a flat road with straight solid lines under 64 rings, and its boundaries."""
    random = np.random.default_rng(seed)
    range_m = 1.8 / np.tan(np.radians(np.linspace(1.8, 24, 64)))
    points = np.outer(range_m, np.exp(1j * np.radians(np.arange(-90, 90, 0.2)))).ravel()
    xyz = np.stack([points.real, points.imag, random.normal(-1.8, 0.01, len(points))], -1)
    paint = sum(np.abs(xyz[:, 1] - y_m) < 0.08 for y_m in offsets_m)
    intensity = np.clip(random.normal(0.2, 0.03, len(xyz)) + 0.5 * paint, 0, 1)
    sweep = Sweep("road", xyz.astype(np.float32), intensity.astype(np.float32))
    return sweep, [np.array([[0, y_m], [48, y_m]], float) for y_m in offsets_m]


def write_sweep(path, sweep, boundaries=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.column_stack([sweep.xyz, sweep.intensity]).astype("<f4").tofile(path)
    if boundaries is not None:
        write_boundaries(path.with_suffix(".geojson"), boundaries, author="person")
    return path
