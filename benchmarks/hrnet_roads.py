"""The test set and the development set of `hrnet`, and how often the evidence rule applies.

    python benchmarks/hrnet_roads.py $DRIVE_DATA

The test set has real road shapes and the unseen sensors, and is only ever scored. Its four
sources take turns. The car stands anywhere on a driving lane outside junctions from which the map
shows a painted boundary. The development set has generated shapes and the training sensors, on a
random stream of its own: tune on that.

The paper's setting has a pair of its own, with retroreflective paint: the A9 motorway under the
unseen sensors, and generated motorways under the training sensors.
"""

import argparse
import dataclasses
import functools
import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import shapely
from hrnet_roads_opendrive import read_opendrive
from hrnet_roads_pieces import Map, Pieces

from drivecore.arrays import FloatArray
from drivecore.formats.maps.map_formats import read_map
from drivecore.labels import Labels
from drivecore.roadmap import CENTRE_LINES, Element
from drivecore.sweep import Sweep
from drivecore.tables import markdown_table
from hrnet_maps.simulation import Rendering, SimulationConfig, simulate_road
from hrnet_maps.simulation.labels import boundary_of
from hrnet_maps.simulation.lanes import driving_pose
from hrnet_maps.simulation.layouts import generate_road
from hrnet_maps.simulation.road import Mark

SOURCES = ("A9", "ZalaZONE", "Karlsruhe", "Argoverse 2")
_TEST_STREAM, _DEVELOPMENT_STREAM = 9001, 9002
_MOTORWAY_TEST_STREAM, _MOTORWAY_DEVELOPMENT_STREAM = 9003, 9004
_TEST = SimulationConfig(sensors="unseen", accumulated_share=0.0, setting="anywhere")
_DEVELOPMENT = SimulationConfig(accumulated_share=0.0, setting="anywhere")


@dataclasses.dataclass(frozen=True)
class Sweeps:
    """Pairs of a sweep and its boundaries, made when asked for and the same each time."""

    count: int
    rendering: Callable[[int], Rendering]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Sweep, Labels]:
        if not 0 <= index < self.count:
            raise IndexError(index)
        return self.rendering(index)[:2]


def real_roads(drive_data: Path, count: int = 1000) -> Sweeps:
    """Returns the test set. Sweep `i` is from `SOURCES[i % 4]`."""
    return Sweeps(count, functools.partial(_real_road, real_maps(drive_data), _TEST_STREAM, _TEST))


def real_maps(drive_data: Path) -> list[list[Map]]:
    """Returns the maps of each of the `SOURCES`."""
    maps = drive_data / "maps"
    archives = sorted((drive_data / "argoverse2").rglob("log_map_archive_*.json"))
    return [
        [_read_a9(drive_data)],
        [Map(read_opendrive(next(maps.glob("zalazone/*.xodr"))))],
        [Map(_read_karlsruhe(next(maps.glob("lanelet2_karlsruhe/*.osm"))))],
        [Map(_read_argoverse(path)) for path in archives],
    ]


def development_roads(count: int = 500) -> Sweeps:
    """Returns the development set."""
    return Sweeps(count, functools.partial(_generated_road, _DEVELOPMENT_STREAM, _DEVELOPMENT))


def real_motorways(drive_data: Path, count: int = 1000) -> Sweeps:
    """Returns the test set of the paper's setting."""
    config, sources = dataclasses.replace(_TEST, setting="motorway"), [[_read_a9(drive_data)]]
    return Sweeps(count, functools.partial(_real_road, sources, _MOTORWAY_TEST_STREAM, config))


def development_motorways(count: int = 500) -> Sweeps:
    """Returns the development set of the paper's setting."""
    config = dataclasses.replace(_DEVELOPMENT, setting="motorway")
    return Sweeps(count, functools.partial(_generated_road, _MOTORWAY_DEVELOPMENT_STREAM, config))


def as_labelled(lines: Sequence[FloatArray]) -> dict[int, FloatArray]:
    """Cuts traced lines as these sets' labels are: within 55 degrees, 5 m long, and 8 at most."""
    parts = {index: boundary_of(line)[0] for index, line in enumerate(lines)}
    kept = [index for index, part in parts.items() if len(part)]
    kept.sort(key=lambda index: abs(parts[index][:, 1].mean()))
    return {index: parts[index] for index in sorted(kept[: _TEST.most_lines])}


def _read_a9(drive_data: Path) -> Map:
    return Map(read_opendrive(next(drive_data.glob("maps/opendrive_a9/*.xodr"))))


def _real_road(
    sources: list[list[Map]], stream: int, config: SimulationConfig, index: int
) -> Rendering:
    random, maps = np.random.default_rng([stream, index]), sources[index % len(sources)]
    while True:
        chosen = maps[random.integers(len(maps))]
        road = chosen.road(random.integers(len(chosen.starts))).seen_from(driving_pose(random))
        if any(len(boundary_of(line.xy)[0]) for line in road.lines):
            return simulate_road(random, road, config)


def _generated_road(stream: int, config: SimulationConfig, index: int) -> Rendering:
    random = np.random.default_rng([stream, index])
    return simulate_road(random, generate_road(random, config), config)


def _read_argoverse(path: Path) -> Pieces:
    """Reads the archive itself, since a `RoadMap` keeps neither lane widths nor double lines."""

    def xy(points: list[dict[str, float]]) -> FloatArray:
        return np.array([(point["x"], point["y"]) for point in points])

    archive, pieces = json.loads(path.read_bytes()), Pieces()
    for lane in archive["lane_segments"].values():
        sides = {side: xy(lane[f"{side}_lane_boundary"]) for side in ("left", "right")}
        open_road = lane["lane_type"] == "VEHICLE" and not lane["is_intersection"]
        pieces.add_lane(*sides.values(), can_start=open_road)
        for side, points in sides.items():
            name = lane[f"{side}_lane_mark_type"]
            if "SOLID" in name and "DASH" in name:
                pieces.add_line(points, Mark.SOLID_AND_DASHED)
            elif "SOLID" in name:
                pieces.add_line(points, Mark.DOUBLE if "DOUBLE" in name else Mark.SOLID)
            elif "DASH" in name:
                pieces.add_line(points, Mark.DASHED)
    for crossing in archive.get("pedestrian_crossings", {}).values():
        pieces.crossings.append((xy(crossing["edge1"]) + xy(crossing["edge2"]))[[0, -1]] / 2)
    return pieces


def _read_karlsruhe(path: Path) -> Pieces:
    road_map, pieces = read_map(path).road_map, Pieces()

    def shapes(*kinds: Element) -> Iterator[FloatArray]:
        return map(road_map.points, np.flatnonzero(np.isin(road_map.kinds, kinds)))

    for kind, mark in ((Element.SOLID_LINE, Mark.SOLID), (Element.DASHED_LINE, Mark.DASHED)):
        for points in shapes(kind):
            pieces.add_line(points, mark)
    pieces.stop_lines += [points[[0, -1]] for points in shapes(Element.STOP_LINE)]
    junctions = {points.tobytes() for points in shapes(Element.CONNECTION)}
    outlines = list(shapes(Element.ROAD))
    rings = np.array([shapely.LinearRing(outline) for outline in outlines])
    for centre in shapes(*CENTRE_LINES):
        # A lanelet's outline is the one that both ends of its centre line lie on.
        apart_m = shapely.distance(rings[:, None], shapely.points(centre[[0, -1]])).sum(axis=1)
        pieces.add_lane(
            *_sides(outlines[apart_m.argmin()], centre), can_start=centre.tobytes() not in junctions
        )
    return pieces


def _sides(outline: FloatArray, centre: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Splits an outline, one side followed by the other backwards, into sides along `centre`."""
    middles = (outline + np.roll(outline, -1, axis=0)) / 2
    start, end = (np.hypot(*(middles - point).T).argmin() for point in centre[[0, -1]])
    outline, count = np.roll(outline, -start - 1, axis=0), (end - start) % len(outline)
    return outline[:count], outline[count:][::-1]


def main() -> None:
    """Prints what the two sets hold."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path)
    test, development = real_roads(parser.parse_args().drive_data), development_roads(1000)
    groups = [(name, test, range(i, len(test), len(SOURCES))) for i, name in enumerate(SOURCES)]
    groups += [("test set", test, range(len(test))), ("development", development, range(1000))]
    rows = []
    for name, sweeps, indices in groups:
        start_s = time.process_time()
        made = map(sweeps.rendering, indices)
        points, kept, unseen = np.array(
            [(len(one.sweep.xyz), len(one.boundaries), one.unseen) for one in made]
        ).T
        each_ms = 1e3 * (time.process_time() - start_s) / len(kept)
        shares = (np.mean(kept == 0), unseen.sum() / (kept + unseen).sum(), np.mean(unseen > 0))
        means = [f"{points.mean():,.0f}", f"{kept.mean():.1f}"]
        rows.append([name, str(len(kept)), *means, *(f"{s:.1%}" for s in shares), f"{each_ms:.1f}"])
    header = ["set", "sweeps", "points", "boundaries", "sweeps with none", "lines taken out"]
    print(markdown_table([*header, "sweeps that lose one", "CPU ms a sweep"], rows))


if __name__ == "__main__":
    main()
