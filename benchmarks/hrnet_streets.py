"""Scores a model on clearly painted streets: with tight bends, many lines, or a tilted sensor.

    python benchmarks/hrnet_streets.py [--model=WORKDIR] [--sweeps=100] [--seed=0]

The streets come from the small simulator in this file, which shares no code with the one that
training uses. A street is an arc on level ground, with or without kerbs, and has no traffic. Its
lines have any type, and paint is 3 to 8 times as bright as asphalt. Tune on seeds other than 0.
"""

import argparse
import dataclasses
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from drivecore.arrays import FloatArray
from drivecore.labels import LINE_TYPES, Labels
from drivecore.sweep import Sweep
from drivecore.tables import markdown_table
from hrnet_maps.datasets.labels import in_view
from hrnet_maps.metrics import match_lines
from hrnet_maps.tracer import Tracer

_NEAR_M = 6.0  # Types are judged for the lines that pass this near to the car.
_TIGHTEST_M = 18.0
_FARTHEST_M = 70.0


class Kind(NamedTuple):
    """The bounds between which a kind of street is drawn."""

    radius_m: tuple[float, float] = (150, 5000)
    lines: tuple[int, int] = (2, 5)
    tilt_deg: float = 0.0


KINDS = {
    "gentle": Kind(),
    "bends of 18 to 60 m": Kind(radius_m=(_TIGHTEST_M, 60)),
    "6 to 11 lines": Kind(lines=(6, 11)),
    "tilted by up to 25°": Kind(tilt_deg=25.0),
}


@dataclasses.dataclass(frozen=True)
class Street:
    """An arc through the origin, whose middle is at y = `radius_m`. Offsets are to the left."""

    radius_m: float
    offsets_m: FloatArray
    types: list[str]
    dashes_m: tuple[float, float]
    kerb_m: float
    shoulder_m: float

    def place(self, xy: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Returns how far along the street points are, and their offsets."""
        hand, radius_m = np.sign(self.radius_m), abs(self.radius_m)
        x, y = xy[:, 0], radius_m - hand * xy[:, 1]
        return radius_m * np.arctan2(x, y), hand * (radius_m - np.hypot(x, y))

    def line(self, offset_m: float) -> FloatArray:
        """Returns [point, xy] for half a turn, or as far as a sensor reaches."""
        turn = np.linspace(0, min(np.pi, 2 * _FARTHEST_M / abs(self.radius_m)), 120)
        own_m = self.radius_m - offset_m
        return np.c_[abs(own_m) * np.sin(turn), self.radius_m - own_m * np.cos(turn)]

    def beyond_m(self, xy: FloatArray) -> FloatArray:
        """Returns how far points lie beyond the kerbs."""
        offset_m = self.place(xy)[1]
        return (
            np.maximum(offset_m - self.offsets_m[0], self.offsets_m[-1] - offset_m)
            - self.shoulder_m
        )

    def is_painted(self, xy: FloatArray) -> FloatArray:
        """Says which points lie on paint."""
        along_m, offset_m = self.place(xy)
        painted = np.zeros(len(xy), bool)
        for index, (line_m, name) in enumerate(zip(self.offsets_m, self.types, strict=True)):
            aside_m = np.abs(np.abs(offset_m - line_m) - 0.14 * (name == "double"))
            in_dash = (along_m + 1.7 * index) % sum(self.dashes_m) < self.dashes_m[0]
            painted |= (aside_m < 0.075) & (in_dash | (name != "dashed"))
        return painted


def simulate(random: np.random.Generator, kind: Kind) -> tuple[Sweep, Labels]:
    """Returns a sweep and its labels, both in the frame of a sensor that may be tilted."""
    count, width_m = random.integers(kind.lines[0], kind.lines[1] + 1), random.uniform(3, 3.7)
    on_the_left = (count + random.integers(2)) // 2
    street = Street(
        radius_m=random.choice([-1, 1]) * np.exp(random.uniform(*np.log(kind.radius_m))),
        offsets_m=(on_the_left - 0.5 - np.arange(count)) * width_m + random.normal(0, 0.3),
        types=random.choice(LINE_TYPES[:3], count).tolist(),
        dashes_m=((3, 6), (3, 3), (2, 4), (3, 9))[random.integers(4)],
        kerb_m=random.uniform(0.1, 0.18) * (random.random() < 0.6),
        shoulder_m=random.uniform(0.4, 2),
    )
    pitch_deg, roll_deg = kind.tilt_deg * random.uniform((-0.2, -0.5), (1, 0.5))
    level_from_sensor = Rotation.from_euler("xy", [roll_deg, pitch_deg], degrees=True).as_matrix()
    height_m, rings = random.uniform(1.6, 2.2), random.choice([48, 64, 96, 128])
    elevation, azimuth = np.radians(np.mgrid[-24 : 16 : rings * 1.3j, -180:180:0.2]).reshape(2, -1)
    rays = np.c_[np.cos(azimuth), np.sin(azimuth), np.tan(elevation)] @ level_from_sensor.T
    rays = rays[(rays[:, 2] < -height_m / _FARTHEST_M) & (rays[:, 0] > -0.2)]

    xyz = rays * (-height_m / rays[:, 2:])
    raised = xyz * (1 - street.kerb_m / height_m)
    low_m, high_m = street.beyond_m(xyz), street.beyond_m(raised)
    off_road = (low_m > 0) & (street.kerb_m > 0)
    share = np.clip(low_m / np.maximum(low_m - high_m, 1e-9), 0, 1)  # Under 1 on a kerb's face.
    xyz += (raised - xyz) * (off_road * share)[:, None]
    brightness = np.where(off_road, random.uniform(1, 2), 1.0)
    brightness[street.is_painted(xyz)] = random.uniform(3, 8)
    intensity = np.rint(20 * (brightness + random.normal(0, random.uniform(0.1, 0.25), len(xyz))))
    xyz += random.normal(0, 0.01, xyz.shape)

    def in_sensor_frame(line: FloatArray) -> FloatArray:
        return (np.c_[line, np.full(len(line), -height_m)] @ level_from_sensor)[:, :2]

    labels = in_view(Labels([*map(street.line, street.offsets_m)], street.types), 48, 24, 5.0)
    points = (xyz @ level_from_sensor).astype(np.float32)
    return Sweep("street", points, intensity.clip(0).astype(np.float32)), labels.map(
        in_sensor_frame
    )


def score(tracer: Tracer, sweep: Sweep, labels: Labels) -> list[int]:
    """Counts sweeps, perfect ones, lines, matches, extra lines, near matches and right types."""
    tracing = tracer.trace(sweep)
    pairs = match_lines(tracing.boundaries, labels)
    extra = len(tracing.boundaries) - len(pairs)
    near = [(i, j) for i, j in pairs if np.linalg.norm(labels[j], axis=1).min() < _NEAR_M]
    right = sum(tracing.types[i] == labels.types[j] for i, j in near)
    perfect = len(pairs) == len(labels) and not extra
    return [1, perfect, len(labels), len(pairs), extra, len(near), right]


def main() -> None:
    """Prints the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model")
    parser.add_argument("--sweeps", type=int, default=100, help="Of each kind.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tracer, totals = Tracer.load(arguments.model), {}
    for number, (name, kind) in enumerate(KINDS.items()):
        seeds = ([arguments.seed, number, index] for index in range(arguments.sweeps))
        made = (simulate(np.random.default_rng(seed), kind) for seed in seeds)
        totals[name] = np.sum([score(tracer, *one) for one in made], axis=0)
    totals["all"] = np.sum(list(totals.values()), axis=0)
    rows = []
    for name, (sweeps, perfect, lines, matched, extra, near, right) in totals.items():
        shares = (perfect / sweeps, matched / lines, right / max(near, 1))
        rows.append([name, str(sweeps), *(f"{share:.3f}" for share in shares), str(extra)])
    header = ["streets", "sweeps", "every line matched, none extra", "lines matched"]
    print(markdown_table([*header, "right type within 6 m", "extra lines"], rows))


if __name__ == "__main__":
    main()
