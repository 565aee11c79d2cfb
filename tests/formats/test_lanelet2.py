import re

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from drivecore.errors import InputError
from drivecore.formats.maps import crosswalks
from drivecore.formats.maps.map_builder import TOLERANCE_M, MapBuilder
from drivecore.formats.maps.map_formats import read_map
from drivecore.formats.maps.projections import ScaledMercator, utm_about
from drivecore.geometry import rotation
from drivecore.roadmap import Element
from tests.formats.samples import EASTWARDS, osm, shapes, write


def local(x, y):
    return 'lat="" lon=""', {"local_x": x, "local_y": y}


def read(folder, lanelets, place=local):
    return read_map(write(folder / "m.osm", osm(lanelets, place))).road_map


def test_utm_is_not_a_flat_scale():
    xy = utm_about(0, 0).from_degrees(np.array([[0.009, 0.009]]))
    np.testing.assert_allclose(xy, [[1002.9, 996.1]], atol=0.1)


def test_scaled_mercator_is_true_at_its_origin():
    xy = ScaledMercator(8, 60).from_degrees(np.array([[8, 60], [8.001, 60], [8, 60.001]]))
    np.testing.assert_allclose(xy, [[0, 0], [55.66, 0], [0, 111.32]], atol=0.01)


def test_a_map_without_positions_is_refused(tmp_path):
    with pytest.raises(InputError, match="lack local_x"):
        read(tmp_path, [EASTWARDS], lambda x, y: ('lat="0" lon="0"', {}))


@given(angle=st.floats(-4, 4), ways=st.tuples(*[st.sampled_from([1, -1])] * 2))
def test_a_lane_runs_with_its_left_bound_on_the_left(tmp_path_factory, angle, ways):
    def placed(points):
        return np.array(points) @ rotation(angle).T + 5e6

    left, right = (placed(side)[::way] for side, way in zip(EASTWARDS[:2], ways, strict=True))
    road_map = read(tmp_path_factory.mktemp("map"), [(left, right, {})])
    expected = placed([(0, 0), (20, 0)])
    np.testing.assert_allclose(shapes(road_map, Element.LANE), [expected], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("tags", "lanes", "crosswalks"),
    [
        ({"subtype": "highway"}, 1, 0),
        ({"one_way": "no"}, 2, 0),
        ({"subtype": "walkway"}, 0, 0),
        ({"subtype": "road", "participant:bicycle": "yes"}, 0, 0),
        ({"subtype": "crosswalk"}, 0, 1),
        ({"subtype": "main_road"}, 1, 0),
        ({"subtype": "bikelane"}, 0, 0),
        ({"subtype": "rail"}, 0, 0),
        ({"subtype": "bus_lane"}, 0, 0),
        ({"participant:vehicle": "no"}, 0, 0),
        ({"participant:vehicle:bus": "yes"}, 0, 0),
        ({"subtype": "walkway", "participant:vehicle:car": "true"}, 1, 0),
        ({"one_way:vehicle": "no"}, 2, 0),
        ({"one_way:bicycle": "no"}, 1, 0),
        ({"one_way": "yes", "one_way:vehicle": "no"}, 1, 0),
    ],
)
def test_only_cars_lanes_get_centre_lines(tmp_path, tags, lanes, crosswalks):
    road_map = read(tmp_path, [(*EASTWARDS[:2], tags)])
    assert len(shapes(road_map, Element.LANE)) == lanes
    assert len(shapes(road_map, Element.CROSSWALK)) == crosswalks


@pytest.mark.parametrize(("subtype", "paved"), [("bus_lane", 1), ("road_shoulder", 1), ("rail", 0)])
def test_lanes_for_other_vehicles_are_road(tmp_path, subtype, paved):
    road_map = read(tmp_path, [(*EASTWARDS[:2], {"subtype": subtype})])
    assert len(shapes(road_map, Element.ROAD)) == paved


@pytest.mark.parametrize("lost", ['<member ref="1left" role="left"/>', 'id="1left0"', 'id="1left"'])
def test_a_broken_lanelet_is_left_out_with_a_line(tmp_path, lost):
    text = osm([EASTWARDS, ([(0, 9), (9, 9)], [(0, 6), (9, 6)], {})])
    found = read_map(write(tmp_path / "m.osm", text.replace(lost, 'id="other"' * ("id" in lost))))
    assert len(shapes(found.road_map, Element.LANE)) == 1
    (note,) = found.notes
    assert "1 broken lanelet: lanelet 1 lacks" in note


def test_a_map_of_only_broken_lanelets_is_refused(tmp_path):
    with pytest.raises(InputError, match="no whole lanelet"):
        read_map(write(tmp_path / "m.osm", osm([EASTWARDS]).replace('role="left"', "")))


@pytest.mark.parametrize("kind", ["pedestrian_marking", "zebra_marking", "zebra"])
@pytest.mark.parametrize("subtype", ["walkway", "crosswalk"])
def test_a_pair_of_markings_is_one_crosswalk(tmp_path, kind, subtype):
    text = osm([([(5, -3), (5, 3)], [(8, 3), (8, -3)], {"subtype": subtype})], local)
    text = re.sub("(<tag [^>]*>)*</way>", f'<tag k="type" v="{kind}"/></way>', text)
    road_map = read_map(write(tmp_path / "m.osm", text)).road_map
    assert [shapely.Polygon(xy).area for xy in shapes(road_map, Element.CROSSWALK)] == [18]


@given(st.randoms(use_true_random=False), st.floats(-4, 4))
def test_the_sides_of_crosswalks_find_each_other_round_a_junction(random, angle):
    """Each of four crosswalks has one side in two pieces. A stray marking has no partner."""
    arm = [[(9, -7), (9, 7)], [(13, -7), (13, 1)], [(13, 1), (13, 7)], [(40, 0), (40, 5)]]
    turns = [rotation(angle + quarter * np.pi / 2).T for quarter in range(4)]
    markings = [np.array(side)[:: random.choice([1, -1])] @ turn for side in arm for turn in turns]
    random.shuffle(markings)
    areas = [shapely.Polygon(outline).area for outline in crosswalks.outlines(markings)]
    np.testing.assert_allclose(areas, [4 * 14] * 4)


@pytest.mark.parametrize(("height_m", "connections"), [(0.5, 2), (6, 0)])
def test_a_flyover_is_no_junction(tmp_path, height_m, connections):
    def place(x, y):
        return "", {"local_x": x, "local_y": y, "ele": height_m * (abs(y) == 9)}

    road_map = read(tmp_path, [EASTWARDS, ([(8, -9), (8, 9)], [(12, -9), (12, 9)], {})], place)
    assert len(shapes(road_map, Element.CONNECTION)) == connections


def test_crossing_lanes_and_their_forks_are_connections():
    builder = MapBuilder()
    for start, end in [
        [(-9, 0), (0, 0)],
        [(0, 0), (9, 0)],
        [(0, 0), (2, -9)],
        [(5, -5), (5, 5)],
        [(2, -9), (9, -9)],
    ]:
        builder.add(Element.LANE, np.array([start, end], float))
    builder.infer_connections()
    assert (builder.build().kinds == Element.CONNECTION).tolist() == [0, 1, 1, 1, 0]


@given(radius_m=st.floats(3, 500))
def test_simplified_lines_keep_their_ends_and_their_course(radius_m):
    turn = np.linspace(0, 15 / radius_m, 300)
    arc = radius_m * np.stack([np.cos(turn), np.sin(turn)], axis=-1)
    builder = MapBuilder()
    builder.add(Element.LANE, arc)
    simple = builder.build().xy
    assert len(simple) < 30
    assert (simple[[0, -1]] == arc[[0, -1]]).all()
    assert shapely.distance(shapely.points(arc), shapely.linestrings(simple)).max() <= TOLERANCE_M
