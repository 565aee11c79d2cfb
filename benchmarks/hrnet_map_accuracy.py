"""Maps simulated drives, and scores their lines, their lanes, and the forecasts made on them.

    python benchmarks/hrnet_map_accuracy.py $DRIVE_DATA OUT [--lanelet2=PYTHON] [--drives=50]

`OUT` gets each drive's `map.osm`. `--development` takes the drives to tune on instead of the test
set. `--lanelet2` names the Python of an environment that has that package.
"""

import argparse
import collections
import dataclasses
import functools
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import hrnet_map_scores
import numpy as np
from hrnet_map_drives import SimulatedDrive, development_drive, held_out_drive

import hrnet_maps
import rotr_tf
from drivecore.arrays import FloatArray
from drivecore.formats.maps import lanelet2_writer
from drivecore.formats.maps.map_builder import MapBuilder
from drivecore.formats.maps.map_formats import read_map
from drivecore.lanemap import LaneMap
from drivecore.parallel import process_map
from drivecore.roadmap import Element, RoadMap
from drivecore.scene import Scene, Tracks
from drivecore.tables import markdown_table
from hrnet_maps.mapping.mapper import Mapper
from hrnet_maps.simulation.drive import true_map
from hrnet_maps.simulation.traffic import simulate_tracks
from hrnet_maps.simulation.world import World

_SHARES = {
    "painted length matched": ("matched", "painted"),
    "drawn length true": ("true", "drawn"),
    "type right": ("typed", "matched"),
    "number of lanes right": ("driving right", "driving stations"),
    "with all paved lanes": ("paved right", "paved stations"),
}


class Result(NamedTuple):
    """A drive's source, its counts, and by which lanes count, its traffic on each kind of map."""

    source: str
    counts: collections.Counter[str]
    scenes: dict[str, dict[str, Scene]]


def map_drive(arguments: argparse.Namespace, index: int) -> Result:
    """Simulates, maps and scores a drive."""
    drive = (development_drive if arguments.development else held_out_drive)(
        arguments.drive_data, index
    )
    mapper, labelled = Mapper(hrnet_maps.load(arguments.model)), []
    for sweep, labels in drive:
        mapper.add(sweep)
        labelled.append(hrnet_map_scores.labelled_points(sweep, labels))
    return result_of(drive, mapper.finish(), np.concatenate(labelled), arguments.out)


def result_of(drive: SimulatedDrive, found: LaneMap, labelled: FloatArray, out: Path) -> Result:
    """Writes a drive's map, and scores it."""
    world, index = drive.world, drive.seed[1]
    lanelet2_writer.write(file := out / f"{index}.osm", found, f"simulated drive {index}", None)
    true_lanes = {"driving": drive.driving_lanes, "paved": world.road.lanes}
    traced, path = read_map(file).road_map, found.path[:, :2]
    scenes = {rule: scenes_of(index, world, own, path, traced) for rule, own in true_lanes.items()}
    counts = hrnet_map_scores.score(found, world.road, true_lanes, labelled)
    return Result(drive.source, counts, scenes)


def scenes_of(
    index: int, world: World, lanes: list[FloatArray], path: FloatArray, traced: RoadMap
) -> dict[str, Scene]:
    """Returns the same traffic on some lanes without a map, on the true map, and on the traced."""
    road = dataclasses.replace(world.road, lanes=lanes)
    if not (cars := simulate_tracks(np.random.default_rng(index), road, path)):
        return {}
    rows, owner = np.concatenate(cars), np.repeat(np.arange(len(cars)), list(map(len, cars)))
    tracks = Tracks.from_rows(np.arange(len(cars)), owner, rows[:, 0], rows[:, 1:])
    maps = {"no": RoadMap.from_shapes(), "true": true_road_map(world, lanes), "traced": traced}
    return {name: Scene(str(index), tracks, road_map) for name, road_map in maps.items()}


def true_road_map(world: World, lanes: list[FloatArray]) -> RoadMap:
    """Returns a world's lines and edges, and some of its lanes, as the forecaster takes them."""
    builder, truth = MapBuilder(), true_map(world)
    for lane in world.road.lanes:
        builder.add_strip(Element.ROAD, lane[:, :2], 2 * lane[:, 2].max() + 0.01)
    for lane in lanes:
        if 2 * lane[:, 2].max() > 2.5:
            builder.add(Element.LANE, lane[:, :2])
    kinds = {"dashed": Element.DASHED_LINE, "road_edge": Element.ROAD_EDGE}
    for line, kind in zip(*truth.with_edges(), strict=True):
        builder.add(kinds.get(kind, Element.SOLID_LINE), line)
    builder.infer_connections()
    return builder.build()


def forecast_table(scenes: list[dict[str, Scene]]) -> str:
    """Returns the errors at 5 s on each kind of map, and the traced map's share of the gain."""
    errors_m, metrics = {}, ("top1/l2_5s", "best5/l2_5s")
    for name in ("no", "true", "traced"):
        report = rotr_tf.evaluate([one[name] for one in scenes if one], now_s=(4, 9, 14))
        group = report.groups["moving"]
        errors_m[name] = np.array([group.scores["model"][metric] for metric in metrics])
    gain = (errors_m["no"] - errors_m["traced"]) / (errors_m["no"] - errors_m["true"])
    rows = [[f"{name} map", *(f"{e:.2f}" for e in values)] for name, values in errors_m.items()]
    rows.append(["traced map's share of the gain", *(f"{share:.0%}" for share in gain)])
    return markdown_table([f"{group.cases:,} forecasts", "top-1, m", "best of 5, m"], rows)


def report(results: Sequence[Result], out: Path, lanelet2: str | None) -> None:
    """Prints the tables."""
    totals = collections.defaultdict(collections.Counter)
    for result in results:
        totals[result.source].update(result.counts)
    totals["all"] = sum(totals.values(), collections.Counter())
    rows = [
        [name, str(counts["drives"])]
        + [f"{counts[part] / max(counts[whole], 1):.1%}" for part, whole in _SHARES.values()]
        + [str(counts["crossing"])]
        for name, counts in totals.items()
    ]
    print(markdown_table(["roads", "drives", *_SHARES, "maps with lines that cross"], rows), "\n")
    if lanelet2:
        files = [out / f"{index}.osm" for index in range(len(results))]
        command = [lanelet2, Path(__file__).with_name("hrnet_map_lanelet2.py"), *files]
        verdicts = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        print("lanelet2:", dict(collections.Counter(verdicts.splitlines())), "\n")
    for rule in results[0].scenes:
        table = forecast_table([result.scenes[rule] for result in results])
        print(f"With traffic on the {rule} lanes:\n\n{table}\n")


def main() -> None:
    """Maps the drives, and reports."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--drives", type=int, default=50)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--lanelet2")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    results = process_map(functools.partial(map_drive, arguments), range(arguments.drives))
    report(list(results), arguments.out, arguments.lanelet2)


if __name__ == "__main__":
    main()
