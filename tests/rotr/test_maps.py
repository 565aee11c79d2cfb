"""The bundled forecaster follows the maps that tracks are given."""

import csv
import dataclasses
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import shapely

import rotr_tf
from drivecore.formats.maps.map_formats import read_map
from drivecore.geometry import arc_length, wrap_angle
from drivecore.roadmap import Element
from tests.commands.manual import run_command
from tests.formats import bend
from tests.formats.samples import read, read_one, shapes


@pytest.fixture(scope="module")
def predictor():
    return rotr_tf.load()


def strays_m(predictor, path, lane, **options):
    """Returns how far the likeliest forecast gets from a lane."""
    forecast = predictor.predict(read_one(path, **options)).xy[0, 0]
    return shapely.distance(shapely.LineString(lane), shapely.points(forecast)).max()


@bend.formats(*bend.IN_METRES)
def test_a_car_on_the_straight_takes_the_bend_ahead(predictor, tmp_path, writer):
    path = bend.tracks(tmp_path / "t.csv", bend.drive(148, 124))
    assert strays_m(predictor, path, bend.line()) > 8
    assert strays_m(predictor, path, bend.line(), map=writer(tmp_path)) < 2


@bend.formats(bend.openstreetmap, bend.lanelet2, bend.opendrive)
def test_so_does_a_gps_track(predictor, tmp_path, writer):
    path = bend.tracks(tmp_path / "t.csv", bend.degrees(bend.drive(148, 124)), columns="lon,lat")
    options, lane = {"lat_column": "lat", "lon_column": "lon"}, bend.line() + bend.CORNER
    assert strays_m(predictor, path, lane, **options) > 8
    assert strays_m(predictor, path, lane, map=writer(tmp_path), **options) < 2


def test_commands_and_calls_take_the_map_and_report_on_it(tmp_path, capsys):
    data = bend.tracks(tmp_path / "in/day/t.csv", bend.drive(250, 124))
    options = {"map": bend.lanelet2(tmp_path), "map_origin": "{},{}".format(*bend.ORIGIN)}
    flags = [f"--{name}={value}" for name, value in (options | {"data": data}).items()]
    for verb, more in [("predict", ["--now_s=3"]), ("evaluate", ["--now_s=3"]), ("prepare", [])]:
        run_command("rotr", verb, *flags, *more, f"--out={tmp_path / verb}")
        assert "Map: 1 of 1 tracks (100%) lie on it." in "".join(capsys.readouterr())
    forecasts = rotr_tf.predict(data, now_s=3, **options)
    assert forecasts["y"] == pq.read_table(tmp_path / "predict/predictions.parquet")["y"]
    assert forecasts["y"] != rotr_tf.predict(data, now_s=3)["y"]


def approaches(road_map, speed_mps):
    """Yields 2 s of driving and its lane, wherever the lane bends away by over 5 m within 5 s.

    Turns of over 100 degrees are left out, since no one takes them at a steady speed.
    """
    for lane in map(
        np.array, shapes(road_map, Element.LANE) + shapes(road_map, Element.CONNECTION)
    ):
        along_m = arc_length(lane)
        for now_m in np.arange(2 * speed_mps, along_m[-1] - 5 * speed_mps, 2 * speed_mps):
            wanted_m = now_m + speed_mps * np.arange(-20, 51) / 10
            xy = np.stack([np.interp(wanted_m, along_m, axis) for axis in lane.T], axis=-1)
            steps = np.diff(xy, axis=0)
            turn_rad = np.abs(wrap_angle(np.diff(np.arctan2(*steps.T)))).sum()
            straight_on = shapely.Point(xy[20] + 50 * steps[19])
            if turn_rad < np.radians(100) and shapely.LineString(lane).distance(straight_on) > 5:
                yield xy[:21], lane


@bend.NEEDS_SUMO
@pytest.mark.parametrize(("site", "speed_mps"), [("opendrive_a9", 30), ("zalazone", 5)])
def test_made_up_cars_follow_the_bends_of_surveyed_maps(
    predictor, drive_data, tmp_path, site, speed_mps
):
    (path,) = (drive_data / "maps" / site).glob("*.xodr")
    strays = [
        [
            strays_m(predictor, bend.tracks(tmp_path / "t.csv", xy), lane, map=m)
            for m in (path, None)
        ]
        for xy, lane in approaches(read_map(path).road_map, speed_mps)
    ]
    with_map_m, without_m = np.median(strays, axis=0)
    print(f"{site}: {len(strays)} bends, {with_map_m:.1f} m with the map, {without_m:.1f} without")
    assert len(strays) >= 10 and with_map_m < min(1.75, without_m / 2) and without_m > 1.75


@pytest.mark.parametrize(("site", "number"), [("k729", "003"), ("k729", "016"), ("k733", "000")])
def test_taf_bw_as_a_plain_table_gives_its_layouts_forecasts(
    predictor, drive_data, tmp_path, site, number
):
    (folder,) = drive_data.glob(f"taf-bw/recorded_trackfiles/{site}*")
    with (folder / "meta_data.csv").open() as file:
        row = next(csv.DictReader(file))
    path = folder / f"vehicle_tracks_{number}.csv"
    own = read_one(path)
    plain = read_one(
        shutil.copy(path, tmp_path / "junction.csv"),
        map=drive_data / f"taf-bw/maps/{folder.name}.osm",
        map_origin=f"{row['originLat']},{row['originLon']}",
    )
    unlit = dataclasses.replace(own, signals=plain.signals)
    expected, found = (predictor.predict(scene, own.duration_s / 2) for scene in (unlit, plain))
    assert len(expected)
    np.testing.assert_allclose(found.xy, expected.xy, rtol=0, atol=1e-6)


def test_sind_and_taf_bw_are_forecast_on_their_maps_as_they_lie(predictor, drive_data):
    sind, taf_bw = read(drive_data / "sind"), read(drive_data / "taf-bw")
    assert [len(shapes(scene.road_map, Element.CROSSWALK)) for scene in sind] == [4, 4]
    assert all(len(shapes(scene.road_map, Element.LANE)) for scene in sind + taf_bw)
    for scene in (*sind, taf_bw[-1]):
        now_s = np.median(scene.tracks.time_s[scene.tracks.rows(0)])
        assert len(predictor.predict(scene, now_s, ("vehicle", "pedestrian")))
