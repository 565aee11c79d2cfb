"""Maps simulated drives, and scores their lines, their lanes, and the forecasts made on them.

    python benchmarks/hrnet_map_accuracy.py $DRIVE_DATA OUT [--lanelet2=PYTHON] [--drives=50]

`OUT` gets each drive's `map.osm`. `--development` takes the drives to tune on instead of the test
set. `--lanelet2` names the Python of an environment that has that package.
"""

import argparse
import collections
import functools
import subprocess
from pathlib import Path

import hrnet_map_drives
import hrnet_map_scores
import numpy as np

import hrnet_maps
import rotr_tf
from drivecore.arrays import FloatArray
from drivecore.formats.maps import lanelet2_writer
from drivecore.formats.maps.map_builder import MapBuilder
from drivecore.formats.maps.map_formats import read_map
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
    "number of lanes right": ("right_lanes", "stations"),
}


def map_drive(
    arguments: argparse.Namespace, index: int
) -> tuple[str, collections.Counter[str], dict[str, Scene]]:
    """Returns a drive's source, its counts, and its traffic on each kind of map."""
    drive = (
        hrnet_map_drives.development_drive(index)
        if arguments.development
        else hrnet_map_drives.held_out_drive(arguments.drive_data, index)
    )
    mapper, labelled = Mapper(hrnet_maps.load(arguments.model)), []
    for sweep, labels in drive:
        mapper.add(sweep)
        labelled.append(hrnet_map_scores.labelled_points(sweep, labels))
    found, file = mapper.finish(), arguments.out / f"{index}.osm"
    lanelet2_writer.write(file, found, f"simulated drive {index}", None)
    counts = hrnet_map_scores.score(found, drive.world.road, np.concatenate(labelled))
    return drive.source, counts, scenes_of(index, drive.world, found.path[:, :2], file)


def scenes_of(index: int, world: World, path: FloatArray, file: Path) -> dict[str, Scene]:
    """Returns the same traffic without a map, on the true map, and on the traced one."""
    if not (cars := simulate_tracks(np.random.default_rng(index), world.road, path)):
        return {}
    rows, owner = np.concatenate(cars), np.repeat(np.arange(len(cars)), list(map(len, cars)))
    tracks = Tracks.from_rows(np.arange(len(cars)), owner, rows[:, 0], rows[:, 1:])
    maps = {
        "no": RoadMap.from_shapes(),
        "true": true_road_map(world),
        "traced": read_map(file).road_map,
    }
    return {name: Scene(str(index), tracks, road_map) for name, road_map in maps.items()}


def true_road_map(world: World) -> RoadMap:
    """Returns a world's lanes, lines and edges as the forecaster takes them."""
    builder, truth = MapBuilder(), true_map(world)
    for lane in world.road.lanes:
        builder.add_strip(Element.ROAD, lane[:, :2], 2 * lane[:, 2].max() + 0.01)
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


def main() -> None:
    """Prints the tables."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drive_data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--drives", type=int, default=50)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--lanelet2")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    totals, scenes = collections.defaultdict(collections.Counter), []
    for source, counts, traffic in process_map(
        functools.partial(map_drive, arguments), range(arguments.drives)
    ):
        totals[source].update(counts)
        scenes.append(traffic)
    totals["all"] = sum(totals.values(), collections.Counter())
    rows = [
        [name, str(counts["drives"])]
        + [f"{counts[part] / counts[whole]:.1%}" for part, whole in _SHARES.values()]
        + [str(counts["crossing"])]
        for name, counts in totals.items()
    ]
    print(markdown_table(["roads", "drives", *_SHARES, "maps with lines that cross"], rows), "\n")
    if arguments.lanelet2:
        files = [arguments.out / f"{index}.osm" for index in range(arguments.drives)]
        command = [arguments.lanelet2, Path(__file__).with_name("hrnet_map_lanelet2.py"), *files]
        verdicts = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        print("lanelet2:", dict(collections.Counter(verdicts.splitlines())), "\n")
    print(forecast_table(scenes))


if __name__ == "__main__":
    main()
