"""Which map tracks get, and where it lands."""

import gzip
import shutil

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from drivecore.errors import InputError
from drivecore.formats.maps.projections import Projected, ScaledMercator
from drivecore.formats.scene_reader import SceneReader
from drivecore.formats.tracks.csv_options import CsvOptions
from drivecore.roadmap import Element
from rotr_tf.datasets.store import open_store
from tests.formats import bend, samples
from tests.formats.samples import read_one, refusal, shapes, write


def on_its_lane(tracks, within_m=0.25, **options):
    """Returns whether the one lane runs under the first track, from its start to its end."""
    scene = read_one(tracks, **options)
    (lane,) = shapes(scene.road_map, Element.LANE)
    xy = scene.tracks.xy[scene.tracks.rows(0)]
    ends_meet = np.abs(np.array(lane)[[0, -1]] - xy[[0, -1]]).max() < 1.5
    return (
        ends_meet
        and shapely.distance(shapely.LineString(lane), shapely.points(xy)).max() < within_m
    )


def read_with_account(data, **options):
    reader = SceneReader(data, CsvOptions(**options))
    scenes = [scene for _, scene in reader]
    assert not reader.errors
    return scenes, reader.account.summary()


@bend.formats(*bend.IN_METRES)
def test_tracks_share_a_maps_metres(tmp_path, writer):
    path = bend.tracks(tmp_path / "in/a/t.csv", bend.drive())
    assert on_its_lane(path, map=writer(tmp_path))


@bend.formats(*bend.ON_THE_EARTH)
def test_a_map_is_brought_into_the_tracks_crs(tmp_path, writer):
    xy = np.stack(pyproj.Proj("EPSG:32631")(*bend.degrees(bend.drive()).T), axis=-1)
    path = bend.tracks(tmp_path / "t.csv", xy)
    assert on_its_lane(path, map=writer(tmp_path), crs="EPSG:32631")


@bend.formats(bend.lanelet2, bend.sumo)
def test_tracks_in_the_maps_utm_zone_need_no_flag(tmp_path, writer):
    path = bend.tracks(tmp_path / "t.csv", bend.drive() + bend.CORNER)
    assert on_its_lane(path, map=writer(tmp_path))


@pytest.mark.parametrize("projector", ["mercator", "utm", "east and north"])
def test_the_traffic_tells_which_projection_an_origin_means(tmp_path, projector):
    lon, lat = bend.degrees([-1500, 700])
    proj = {
        "mercator": pyproj.Proj(proj="merc", R=6378137, lat_ts=lat),
        "utm": pyproj.Proj(bend.CRS),
        "east and north": pyproj.Proj(proj="aeqd", lat_0=lat, lon_0=lon, ellps="WGS84"),
    }[projector]
    xy = np.stack(proj(*bend.degrees(bend.drive()).T), axis=-1) - proj(lon, lat)
    path = bend.tracks(tmp_path / "t.csv", xy)
    assert on_its_lane(path, map=bend.lanelet2(tmp_path), map_origin=(lat, lon))


def test_an_origin_and_a_crs_leave_no_choice(tmp_path):
    path = bend.tracks(tmp_path / "t.csv", bend.drive())
    assert on_its_lane(path, map=bend.lanelet2(tmp_path), map_origin=bend.ORIGIN, crs=bend.CRS)


def test_an_origin_places_a_map_that_does_not_say_where_it_lies(tmp_path):
    path = bend.tracks(tmp_path / "t.csv", bend.drive() + bend.CORNER)
    options = {"map": bend.autoware(tmp_path, with_degrees=False), "crs": bend.CRS}
    assert "give its --map_origin" in refusal(path, **options).cause
    assert on_its_lane(path, map_origin=bend.ORIGIN, **options)


@pytest.mark.parametrize(
    ("writer", "shift_m", "options", "cause"),
    [
        (bend.lanelet2, 0, {}, "--crs or --map_origin"),
        (bend.lanelet2, 0, {"map_origin": bend.ORIGIN[::-1]}, " m from the tracks"),
        (bend.lanelet2, 0, {"crs": "EPSG:4326"}, "in metres"),
        (bend.argoverse2, 0, {"map_origin": bend.ORIGIN}, "--map_origin has nothing to place"),
        (bend.argoverse2, (-200, -20), {}, "only 0% of the traffic"),
        (bend.argoverse2, 900, {}, " m from the tracks"),
        (bend.argoverse2, (-20, 20), {}, "only 0% of the traffic"),
    ],
)
def test_a_map_that_was_given_and_does_not_fit_is_refused(
    tmp_path, writer, shift_m, options, cause
):
    path = bend.tracks(tmp_path / "t.csv", bend.drive() + shift_m)
    assert cause in refusal(path, map=writer(tmp_path), **options).cause


def test_flags_without_a_map_are_refused(tmp_path):
    path = bend.tracks(tmp_path / "in/t.csv", bend.drive())
    assert "no map for --map_origin" in refusal(path, map_origin=bend.ORIGIN).cause
    with pytest.raises(InputError, match=r"absent\.osm: is given as --map"):
        SceneReader(path, CsvOptions(map=str(tmp_path / "absent.osm")))


def test_people_off_the_road_do_not_refute_a_map(tmp_path):
    path = bend.tracks(tmp_path / "t.csv", bend.drive()[:100] / 6 + 30)
    options = {"map": bend.argoverse2(tmp_path), "default_class": "pedestrian"}
    (scene,), summary = read_with_account(path, **options)
    assert len(scene.road_map)
    assert "Map: 0 of 1 tracks (0%) lie on it." in summary


@pytest.mark.parametrize("folder", ["in/town/day", "in/town"])
@bend.formats(bend.autoware, bend.commonroad, bend.sumo)
def test_a_lone_map_is_used_and_its_share_of_tracks_reported(tmp_path, folder, writer):
    road_map = writer(tmp_path / folder)
    drives = [bend.drive(end_m) for end_m in (100, 200, 300)]
    bend.tracks(tmp_path / "in/town/day/t.csv", *drives, bend.drive() + 2000)
    (scene,), summary = read_with_account(tmp_path / "in")
    assert len(shapes(scene.road_map, Element.LANE)) == 1
    assert "Map: 3 of 4 tracks (75%) lie on it." in summary
    assert f"{road_map}: is the map" in summary


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda path: bend.lanelet2(path.parent), "--crs or --map_origin"),
        (lambda path: bend.commonroad(path.parent), "there are several"),
        (lambda path: write(path, path.read_text()[:-9]), "is not whole XML"),
        (lambda path: write(path, samples.osm([samples.EASTWARDS])), "of the positions lie on it"),
    ],
)
def test_a_line_says_why_a_lone_map_is_not_used(tmp_path, spoil, why):
    spoil(bend.autoware(tmp_path))
    (scene,), summary = read_with_account(bend.tracks(tmp_path / "t.csv", bend.drive()))
    assert not len(scene.road_map)
    assert "No map is used" in summary and why in summary


def test_a_given_map_replaces_a_scenarios_own_and_none_removes_it(tmp_path):
    path = samples.commonroad(tmp_path / "town.xml")
    (scene,), summary = read_with_account(path, map=bend.argoverse2(tmp_path))
    assert shapes(scene.road_map, Element.LANE)[0][-1] == [190, 190]
    assert not len(scene.signals.shapes) and "lights are left out" in summary
    assert not len(read_one(path, map="none").road_map)
    assert not len(read_one(bend.tracks(tmp_path / "t.csv", bend.drive()), map="none").road_map)


def test_a_scene_in_memory_takes_a_map(tmp_path):
    bare = read_one(bend.tracks(tmp_path / "in/t.csv", bend.drive()))
    (scene,), _ = read_with_account(bare, map=bend.argoverse2(tmp_path))
    assert not len(bare.road_map) and len(scene.road_map)


def test_a_sites_map_can_be_given_and_keeps_its_lights(tmp_path):
    path = samples.taf_bw(tmp_path)
    moved = shutil.move(tmp_path / "maps/Site.osm", tmp_path / "other.osm")
    assert len(read_one(path, map=moved).signals.at(0)) == 1


def test_degrees_meet_an_argoverse_map_in_its_citys_frame(tmp_path):
    lon_lat = Projected.about("EPSG:32617", -80.01294377, 40.44177903).to_degrees(bend.drive())
    path = bend.tracks(tmp_path / "t.csv", lon_lat, columns="lon,lat")
    options = {"map": bend.argoverse2(tmp_path), "lat_column": "lat", "lon_column": "lon"}
    assert on_its_lane(path, crs="PIT", **options)
    assert on_its_lane(path, map_origin=(40.44177903, -80.01294377), **options)


def test_a_drone_recording_gets_the_map_of_its_own_site(tmp_path):
    rows = [(0, 1, n, x, y, 0, 4, 2, "car") for n, (x, y) in enumerate(bend.drive())]
    header = "recordingId,trackId,frame,xCenter,yCenter,heading,length,width,class"
    path = write(tmp_path / "data/07_tracks.csv", samples.table(header, rows))
    header = "frameRate,locationId,latLocation,lonLocation,xUtmOrigin,yUtmOrigin"
    meta = samples.table(header, [(10, 1, *bend.ORIGIN, *bend.CORNER)])
    write(path.with_name("07_recordingMeta.csv"), meta)
    for site, shift_m in [("1_roadworks", 2), ("1_street", 0), ("2_square", 900)]:
        folder = tmp_path / "maps/lanelets" / site
        bend.lanelet2(folder, lambda x, y, shift_m=shift_m: bend.in_degrees(x, y + shift_m))
    assert on_its_lane(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@bend.formats(*bend.IN_METRES)
def test_a_map_that_windows_saved_is_read(tmp_path, writer, encoding):
    sound = writer(tmp_path / "maps")
    content = sound.read_text().replace("><", ">\r\n<").encode(encoding)
    saved = write(tmp_path / f"Straße 1, alt{sound.suffix.upper()}", content)
    assert on_its_lane(bend.tracks(tmp_path / "t.csv", bend.drive()), map=saved)


def test_a_packed_map_is_read(tmp_path):
    packed = write(tmp_path / "m.osm.gz", gzip.compress(bend.autoware(tmp_path).read_bytes()))
    assert on_its_lane(bend.tracks(tmp_path / "t.csv", bend.drive()), map=packed)


@pytest.mark.parametrize("is_given", [True, False])
def test_the_cache_notices_a_map_that_changes(tmp_path, is_given):
    data = bend.tracks(tmp_path / "in/day/t.csv", bend.drive())
    road_map = bend.autoware(tmp_path / ("maps" if is_given else "in"))
    options = CsvOptions(map=str(road_map) if is_given else None)
    first = open_store(data, options).path
    assert open_store(data, options).path == first
    write(road_map, road_map.read_text().replace("dashed", "solid"))
    assert open_store(data, options).path != first


@given(st.floats(-170, 170), st.floats(-70, 70), st.floats(-4, 4))
def test_frames_go_to_degrees_and_back(lon, lat, turn_rad):
    xy = np.array([[0.0, 0.0], [900, -2000]])
    crs = f"+proj=tmerc +lon_0={lon} +datum=WGS84"
    turned = Projected(crs, Projected.about(crs, lon, lat).origin_xy, turn_rad)
    for frame in (ScaledMercator(lon, lat), turned):
        np.testing.assert_allclose(frame.to_degrees(xy)[0], (lon, lat), atol=1e-9)
        np.testing.assert_allclose(frame.from_degrees(frame.to_degrees(xy)), xy, atol=1e-6)
