import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from drivecore.errors import InputError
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
    ],
)
def test_only_cars_lanes_get_centre_lines(tmp_path, tags, lanes, crosswalks):
    road_map = read(tmp_path, [(*EASTWARDS[:2], tags)])
    assert len(shapes(road_map, Element.LANE)) == lanes
    assert len(shapes(road_map, Element.CROSSWALK)) == crosswalks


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
