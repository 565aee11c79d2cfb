import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from hrnet_maps.mapping.legs import legs_of
from hrnet_maps.mapping.mapper import lane_map
from tests.mapping.roads import arc, lanes_at, line, polyline, reachable, straight

PATH = straight(0, stop=120)
EDGE = "road_edge"


def road(kinds, start=0, stop=150):
    return [line(straight(y, start, stop), kind) for y, kind in kinds.items()]


def routes(found):
    return found.lanelets[-1] in reachable(found)


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        pytest.param(
            {-1.8: "solid", 1.8: "dashed", 5.4: "solid"},
            [(-1.8, 1.8, True), (1.8, 5.4, False)],
            id="two lanes are a two-way road",
        ),
        pytest.param(
            {-5.4: "solid", -1.8: "dashed", 1.8: "solid", 5.4: "dashed", 9: "solid"},
            [(-5.4, -1.8, True), (-1.8, 1.8, True), (1.8, 5.4, False), (5.4, 9, False)],
            id="a solid line parts the directions",
        ),
        pytest.param(
            {-5.4: "solid", -1.8: "double", 1.8: "dashed", 5.4: "solid"},
            [(-5.4, -1.8, False), (-1.8, 1.8, True), (1.8, 5.4, True)],
            id="traffic may keep left",
        ),
        pytest.param(
            {-8.6: EDGE, -5.4: "solid", -1.8: "dashed", 1.8: "dashed", 5.4: "solid", 6: EDGE},
            [(-5.4, -1.8, True), (-1.8, 1.8, True), (1.8, 5.4, True)],
            id="a motorway's shoulder is no lane",
        ),
        pytest.param(
            {
                -1.8: "solid",
                1.8: "dashed",
                5.4: "solid",
                7: EDGE,
                9: EDGE,
                10: "solid",
                13.6: "solid",
            },
            [(-1.8, 1.8, True), (1.8, 5.4, True), (10, 13.6, False)],
            id="a median parts the directions",
        ),
        pytest.param(
            {-1.8: "solid", 1.8: "double", 9: "solid"},
            [(-1.8, 1.8, True), (1.8, 5.4, False), (5.4, 9, False)],
            id="the oncoming lanes have lost their divider",
        ),
        pytest.param(
            {-1.8: "solid", 1.8: "double", 9: "double", 12.6: "solid"},
            [(-1.8, 1.8, True), (9, 12.6, False)],
            id="a painted island is no lane",
        ),
        pytest.param(
            {-2: EDGE, 1.5: "solid", 5: EDGE},
            [(-2, 1.5, True), (1.5, 5, False)],
            id="kerbs and a centre line",
        ),
        pytest.param(
            {-4.5: EDGE, 1.5: "dashed", 5: EDGE},
            [(-1.9, 1.5, True), (1.5, 5, False)],
            id="a strip for parking is left out",
        ),
        pytest.param(
            {-1.5: EDGE, 5.5: EDGE}, [(-1.5, 2, True), (2, 5.5, False)], id="an unpainted street"
        ),
        pytest.param(
            {-3.2: EDGE, 3: EDGE}, [(-3.2, 3, True)], id="a street that is driven down its middle"
        ),
        pytest.param({}, [(-1.7, 1.7, True)], id="nothing but the path"),
    ],
)
def test_lines_and_edges_pair_into_lanes(kinds, expected):
    found = lane_map(road(kinds), PATH)
    assert lanes_at(found, 61.5) == expected
    assert routes(found)
    assert all(
        one.driven == (abs(one.left.xyz[0, 1] + one.right.xyz[0, 1]) < 1) for one in found.lanelets
    )
    unused = set(kinds) - {y for lane in expected for y in lane[:2]}
    assert {way.xyz[0, 1] for way in found.loose_ways} == unused


@pytest.mark.parametrize(("kind", "two_way"), [(EDGE, True), ("solid", False)])
def test_both_directions_share_a_streets_only_lane_but_not_a_slip_roads(kind, two_way):
    assert {one.two_way for one in lane_map(road({-3: kind, 3: kind}), PATH).lanelets} == {two_way}


def test_no_lane_is_inferred_beyond_an_edge_that_was_traced_only_in_part():
    lines = road({-1.8: "solid", 1.8: "dashed"}) + road({2.4: EDGE}, stop=50)
    assert lanes_at(lane_map(lines, PATH), 100.5) == [(-1.8, 1.8, True)]


def test_lanes_outlast_their_paint_while_the_edges_leave_them_room():
    lines = road({-1.8: "dashed", 1.8: "double", 5.4: "dashed"}, stop=70)
    lines += road({-5.4: EDGE, 9: EDGE})
    assert lanes_at(found := lane_map(lines, PATH), 100.5) == lanes_at(found, 30.5)
    assert len(lanes_at(found, 100.5)) == 4 and routes(found)


def test_lanes_reach_as_far_as_the_lines_that_were_seen_ahead():
    found = lane_map(road({-1.8: "solid", 1.8: "solid"}, stop=48), np.zeros((1, 3)))
    assert found.lanelets[-1].left.xyz[-1, 0] == pytest.approx(48, abs=2) and routes(found)


def test_a_map_can_be_routed_though_the_car_never_reached_its_lanes():
    found = lane_map(road({-1.5: EDGE}) + road({5.5: EDGE}, start=14), straight(0, stop=3))
    assert len(found.lanelets) > 2 and routes(found)


def test_lanes_go_on_through_a_junction_as_inferred():
    kinds = {-1.8: "solid", 1.8: "double", 5.4: "solid"}
    found = lane_map(road(kinds, stop=50) + road(kinds, start=75), PATH)
    assert lanes_at(found, 61.5) == [(-1.8, 1.8, True), (1.8, 5.4, False)]
    for lanelet in found.lanelets:
        assert lanelet.is_marked != (48 < lanelet.left.xyz[:, 0].mean() < 77)
    assert routes(found)


@pytest.mark.parametrize("kind", ["dashed", "solid"])
def test_a_change_of_lanes_moves_no_lane_and_can_be_routed(kind):
    path = polyline((0, 0), (40, 0), (70, 3.6), (120, 3.6))
    found = lane_map(road({-1.8: "solid", 1.8: kind, 5.4: "solid"}), path)
    for x in (20.5, 55.5, 100.5):
        assert lanes_at(found, x) == [(-1.8, 1.8, True), (1.8, 5.4, True)]
    assert routes(found) and found.lanelets[-1].left.xyz[-1, 1] == pytest.approx(5.4, abs=0.01)


@pytest.mark.parametrize("turn", [arc(1.8, -90, 90, (150, 1.8)), np.empty((0, 3))])
def test_driving_back_gives_the_same_lanes_and_their_directions(turn):
    path = np.concatenate([straight(0), turn, straight(3.6)[::-1]])
    found = lane_map(road({-5.4: "solid", -1.8: "dashed", 1.8: "dashed", 5.4: "solid"}), path)
    for x in (30.5, 100.5):
        assert lanes_at(found, x) == [(-5.4, -1.8, True), (-1.8, 1.8, True), (1.8, 5.4, False)]
    assert routes(found)


def test_two_laps_give_one_lane_that_leads_into_itself():
    found = lane_map([line(arc(r, 5, 364)) for r in (58.2, 61.8)], arc(60, 0, 720))
    areas = [
        shapely.Polygon([*left, *right[::-1]])
        for left, right in (one.sides for one in found.lanelets)
    ]
    assert shapely.area(areas).sum() == pytest.approx(2 * np.pi * 60 * 3.6, rel=0.02)
    starts = {lanelet.gate(0) for lanelet in found.lanelets}
    assert all(lanelet.gate(-1) in starts for lanelet in found.lanelets)


def test_a_leg_bends_between_sparse_poses():
    (leg,) = legs_of(arc(50, 0, 180)[::10])
    assert np.abs(np.abs(leg.xy) - 50).max() < 0.05


def test_a_turn_at_a_junction_is_connected():
    path = np.concatenate(
        [straight(0, stop=60), arc(10, -90, 0, (60, 10)), polyline((70, 10), (70, 80))]
    )
    across = [line(polyline((x, 12), (x, 100))) for x in (64.6, 68.2, 71.8)]
    found = lane_map(road({-1.8: "solid", 1.8: "solid", 5.4: "solid"}, stop=56) + across, path)
    assert routes(found) and found.lanelets[-1].left.xyz[-1, 1] > 95


@settings(max_examples=20)
@given(st.integers(0, 10_000))
def test_whatever_the_lines_the_drive_can_be_routed(seed):
    rng, kinds = np.random.default_rng(seed), ("solid", "dashed", "double", EDGE)
    lines = []
    for y in np.cumsum(rng.uniform(1, 4.5, 6)) - 9:
        start, stop = np.sort(rng.uniform(-40, 190, 2))
        lines.append(
            line(polyline((start, y), (stop + 6, y + rng.normal(0, 0.3))), rng.choice(kinds))
        )
    path = polyline((0, 0), (50, rng.uniform(-3, 3)), (120, rng.uniform(-3, 3)))
    found = lane_map(lines, path)
    assert routes(found)
    assert found.lanelets[0].sides[0][0, 0] < 16 and found.lanelets[-1].sides[0][-1, 0] > 104
