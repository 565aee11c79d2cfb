"""The maps that go through SUMO: its own networks, OpenDRIVE and OpenStreetMap."""

import importlib.util
import sys

import numpy as np
import pytest
import shapely

from drivecore import sumo
from drivecore.errors import InputError, UserError
from drivecore.formats.common import xml_file
from drivecore.formats.maps import driving_side, opendrive, openstreetmap, sumo_network
from drivecore.formats.maps.map_formats import read_map
from drivecore.formats.maps.projections import Projected, east_north_about
from drivecore.geometry import rotation
from drivecore.roadmap import CENTRE_LINES, Element
from tests.formats import bend
from tests.formats.samples import read_one, refusal, shapes, write

pytestmark = bend.NEEDS_SUMO


def edited(path, old, new):
    assert old in path.read_text()
    return write(path, path.read_text().replace(old, new))


def test_a_junction_joins_each_lane_to_three_others(tmp_path):
    options = {"grid": True, "grid.number": 1, "grid.attach-length": 50, "no-turnarounds": True}
    options |= {"sidewalks.guess": True, "crossings.guess": True, "tls.set": "A0"}
    sumo.run("netgenerate", options | {"output-file": "a.net.xml.gz"}, tmp_path)
    road_map = read_map(tmp_path / "a.net.xml.gz").road_map
    lanes, turns = shapes(road_map, Element.LANE), shapes(road_map, Element.CONNECTION)
    assert (len(lanes), len(turns)) == (8, 12)
    assert all(turn[0] in [lane[-1] for lane in lanes] for turn in turns)
    assert all(turn[-1] in [lane[0] for lane in lanes] for turn in turns)
    assert len(shapes(road_map, Element.CROSSWALK)) == len(shapes(road_map, Element.STOP_LINE)) == 4


@pytest.mark.parametrize(("rule", "shoulder_m"), [("RHT", -3.5), ("LHT", 3.5)])
def test_opendrive_keeps_its_side_and_its_shoulder_is_no_lane(tmp_path, rule, shoulder_m):
    road_map = read_map(bend.opendrive(tmp_path, rule=rule)).road_map
    (lane,) = shapes(road_map, Element.LANE)
    np.testing.assert_allclose([lane[0], lane[-1]], bend.line()[[0, -1]], atol=0.05)
    road = shapely.union_all([shapely.Polygon(xy) for xy in shapes(road_map, Element.ROAD)])
    assert shapely.contains_xy(road, 50, [shoulder_m, -shoulder_m]).tolist() == [True, False]


def test_a_lane_offset_that_starts_late_is_not_extrapolated(tmp_path):
    late = '<laneOffset s="350" a="1.75" b="0" c="0" d="1e-5"/>'
    path = edited(bend.opendrive(tmp_path), '<laneOffset s="0" a="1.75" b="0" c="0" d="0"/>', late)
    np.testing.assert_allclose(shapes(read_map(path).road_map, Element.LANE)[0][0], 0, atol=0.05)


def test_opendrives_header_places_it(tmp_path):
    xy = np.array([[100.0, 20.0]])
    turned = f'<geoReference>{bend.CRS}</geoReference><offset x="4e5" y="543e4" hdg="0.5"/>'
    found = read_map(bend.opendrive(tmp_path / "a", turned)).to_degrees(xy)
    np.testing.assert_allclose(found, bend.degrees(xy @ rotation(0.5).T), rtol=1e-10)
    carla = "<geoReference><![CDATA[+lat_0=49 +lon_0=8 +geoidgrids=absent.gtx]]></geoReference>"
    found = read_map(bend.opendrive(tmp_path / "b", carla)).to_degrees(xy)
    np.testing.assert_allclose(found, east_north_about(8, 49).to_degrees(xy), rtol=1e-10)


@pytest.mark.parametrize("site", ["opendrive_a9", "zalazone"])
def test_surveyed_lanes_lie_where_their_polynomials_say(drive_data, monkeypatch, site):
    monkeypatch.syspath_prepend("benchmarks")
    from hrnet_roads_opendrive import lanes_of

    (path,) = (drive_data / "maps" / site).glob("*.xodr")
    exact = []
    for road in xml_file.parse(path).findall("road"):
        sections = road.findall("lanes/laneSection")
        ends_m = [*(float(section.get("s")) for section in sections), float(road.get("length"))]
        for section, start_m, end_m in zip(sections, ends_m, ends_m[1:], strict=False):
            for lane, inner, outer in lanes_of(road, section, np.arange(start_m, end_m + 1e-3)):
                if lane.get("type") == "driving":
                    exact += list((inner + outer)[np.hypot(*(inner - outer).T) > 2] / 2)
    road_map = read_map(path).road_map
    lines = shapely.MultiLineString([xy for kind in CENTRE_LINES for xy in shapes(road_map, kind)])
    median_m, most_m = np.quantile(shapely.distance(lines, shapely.points(exact)), [0.5, 0.99])
    print(f"{site}: half within {median_m:.2f} m, 99% within {most_m:.2f} m")
    assert median_m < 0.1 and most_m < 2.5


def test_netconvert_never_sees_what_a_map_includes(tmp_path):
    other = write(tmp_path / "other.xml", "not XML")
    include = f'<include href="{other}" file="{other}"/>'
    assert read_map(edited(bend.opendrive(tmp_path / "a,b"), "<planView>", f"{include}<planView>"))
    assert read_map(edited(bend.openstreetmap(tmp_path), "</way>", f"{include}</way>"))


@pytest.mark.parametrize(("lon", "lat", "eastbound_y"), [(2.35, 48.85, -1.6), (-0.1, 51.5, 1.6)])
def test_a_street_has_a_lane_each_way_on_the_countrys_side(tmp_path, lon, lat, eastbound_y):
    frame = east_north_about(lon, lat)
    street, drive = (
        frame.to_degrees(np.array(xy)) for xy in ([[0, 0], [99, 0]], [[0, 0], [0, 30]])
    )
    ways = [(street, {"highway": "road"}), (drive, {"highway": "service", "service": "driveway"})]
    found = read_map(bend.streets(tmp_path, ways))
    lanes = [np.array(lane) for lane in shapes(found.road_map, Element.LANE)]
    ends = sorted(frame.from_degrees(found.to_degrees(lane))[-1].tolist() for lane in lanes)
    np.testing.assert_allclose(ends, [[0, -eastbound_y], [99, eastbound_y]], atol=0.1)


@pytest.mark.parametrize(
    ("left", "places"),
    [
        (True, [(-6.3, 53.3), (1.3, 51.1), (139.7, 35.7), (151.2, -33.9), (174.8, -36.9)]),
        (
            True,
            [(77.2, 28.6), (100.5, 13.8), (103.8, 1.3), (114.17, 22.3), (28, -26.2), (36.8, -1.3)],
        ),
        (False, [(1.85, 50.95), (129.1, 35.2), (121.5, 25), (114.06, 22.55), (121, 14.6)]),
        (
            False,
            [(96.2, 16.8), (104.9, 11.6), (69.2, 34.5), (30.1, -1.95), (47.5, -18.9), (-74, 41)],
        ),
    ],
)
def test_cities_keep_their_side(left, places):
    sides = [driving_side.keeps_left([({}, np.array([place]))]) for place in places]
    assert sides == [left] * len(places)


def test_of_a_large_extract_only_the_roads_near_the_tracks_are_built(tmp_path):
    tags = {"highway": "residential", "oneway": "yes"}
    far = [[[1000, 20 * n], [1100, 20 * n]] for n in range(400)]
    road_map = bend.streets(tmp_path, [(bend.degrees(xy), tags) for xy in (*far, bend.line())])
    path = bend.tracks(tmp_path / "t.csv", bend.drive() + bend.CORNER)
    (lane,) = shapes(read_one(path, map=road_map).road_map, Element.LANE)
    np.testing.assert_allclose(lane[-1], bend.line()[-1] + bend.CORNER, rtol=0, atol=0.1)
    assert "m from the tracks" in refusal(path, map=road_map, crs="EPSG:32633").cause


def test_roundabouts_and_tags_outrank_the_place():
    clockwise = Projected(bend.CRS, bend.CORNER).to_degrees(np.array([[0, 9], [9, 0], [0, -9]]))
    roundabout = {"junction": "roundabout"}
    assert driving_side.keeps_left([(roundabout, clockwise)])
    assert not driving_side.keeps_left([(roundabout, clockwise[::-1])])
    assert driving_side.keeps_left([({"driving_side": "left"}, clockwise[::-1])])


@pytest.mark.parametrize(
    ("writer", "old", "new", "cause"),
    [
        (bend.opendrive, 'length="150"', 'length="1e12"', "km of road, over the limit"),
        (bend.opendrive, 'type="driving"', 'type="parking"', "no lane that cars may use"),
        (bend.opendrive, 'hdg="0"', 'hdg="east"', "cannot be converted"),
        (bend.opendrive, "</road>", '</road><road rule="LHT"/>', "mixes left-hand"),
        (bend.openstreetmap, "residential", "cycleway", "neither lanelets nor roads"),
        (bend.openstreetmap, "<node ", "<other ", "not their nodes"),
        (bend.sumo, "<net ", "<!DOCTYPE net><net ", "DOCTYPE"),
        (bend.sumo, 'shape="0.0,', 'shape="nan,', "lane e_0 lacks a sound shape"),
    ],
)
def test_bad_maps_get_their_cause(tmp_path, writer, old, new, cause):
    path = edited(writer(tmp_path), old, new)
    with pytest.raises(InputError, match=cause) as caught:
        read_map(path)
    assert caught.value.path == str(path)


@pytest.mark.parametrize(
    ("writer", "module", "limit", "cause"),
    [
        (bend.openstreetmap, openstreetmap, "MAX_ROADS", "roads near the tracks, over the limit"),
        (bend.opendrive, opendrive, "MAX_ROAD_KM", "km of road, over the limit"),
        (bend.opendrive, sumo_network, "MAX_CONVERSION_S", "took over the limit"),
    ],
)
def test_limits_are_kept(tmp_path, monkeypatch, writer, module, limit, cause):
    monkeypatch.setattr(module, limit, -1)
    with pytest.raises(InputError, match=cause):
        read_map(writer(tmp_path))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_netconverts_memory_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(sumo_network, "MAX_CONVERSION_BYTES", 1000)
    with pytest.raises(InputError, match="cannot be converted"):
        read_map(bend.opendrive(tmp_path))


@bend.formats(bend.opendrive, bend.openstreetmap, bend.sumo)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, writer):
    monkeypatch.setitem(sys.modules, "sumolib", None)
    with pytest.raises(InputError, match=r"pip install '\.\[maps\]'"):
        read_map(writer(tmp_path))


def test_a_failure_of_sumo_is_passed_on(tmp_path):
    with pytest.raises(UserError, match=r"`netconvert` failed.*absent\.net\.xml"):
        sumo.run("netconvert", {"sumo-net-file": "absent.net.xml"}, tmp_path)


def test_without_sumo_the_error_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.delenv("SUMO_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"pip install '\.\[maps\]'"):
        sumo.run("netconvert", {}, tmp_path)
