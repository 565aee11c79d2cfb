import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecore.geometry import arc_length, resample
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.mapping import curves, joining, views
from hrnet_maps.mapping.sightings import TYPES, Sightings
from tests.mapping.roads import arc, errors_m, line, none_cross, polyline, straight


def sight(lines, path, kind="solid", noise_m=0.05, paint=lambda xyz: 1.0, sure=0.8):
    """Each view sees the lines on its level, each shifted and turned by an error of its own."""
    rng, found = np.random.default_rng(0), []
    for pose in views.stations_among(views.poses_along(path)):
        parts = []
        for whole in lines:
            xyz = resample(whole, 2 * len(whole) - 1)
            x, y, z = ((xyz - pose[:3, 3]) @ pose[:3, :3]).T
            tangent = curves.tangents(curves.plane(xyz))
            aside = 1j * tangent * noise_m * (rng.normal() + rng.normal() * (x / 24 - 1))
            ones = np.ones(len(x))
            codes = np.full(len(x), TYPES.index(kind))
            values = xyz + curves.in_space(aside, 0 * x), tangent, codes, sure * ones, ones
            inside = (x >= 0) & (x <= 48) & (np.abs(y) < 24) & (np.abs(z) < 4)
            parts.append([one[inside] for one in (*values, 20 * paint(xyz) * ones, 0 * ones)])
        found.append((pose, Sightings(*map(np.concatenate, zip(*parts, strict=True)))))
    return found


def join(*passes):
    return joining.join([view for views in passes for view in views], BirdseyeConfig())


def length_m(found):
    return arc_length(found.xyz)[-1]


def test_noisy_sightings_become_one_exact_line_each():
    lines = [straight(y, z=1.0) for y in (5.25, 1.75, -1.75)]
    found = join(sight(lines, straight(0, stop=140)))
    assert len(found) == 3
    for one in found:
        assert (one.type, one.confidence) == ("solid", pytest.approx(0.8, abs=0.03))
        assert length_m(one) == pytest.approx(150, abs=2)
        assert np.median(errors_m(one.xyz, lines)) < 0.05
        np.testing.assert_allclose(one.xyz[:, 2], 1.0)


def test_driving_back_adds_no_line_though_the_poses_have_drifted():
    there, back = straight(0, stop=100), straight(3.5)[:40:-1]
    (found,) = join(sight([straight(1.75)], there), sight([straight(1.95)], back))
    assert length_m(found) == pytest.approx(150, abs=2)


def test_two_laps_of_a_circuit_give_one_lap_of_line():
    (found,) = join(sight([arc(58)], arc(60, 0, 720)))
    assert length_m(found) == pytest.approx(2 * np.pi * 58, abs=4)
    assert errors_m(found.xyz, [arc(58)]).max() < 0.12


def test_a_fork_keeps_both_branches():
    lines = [straight(-1.75), polyline((60, -1.75), (150, -12))]
    found = join(sight(lines, straight(0, stop=140), noise_m=0.02))
    assert len(found) == 2
    assert max(errors_m(one.xyz[1:-1], lines).max() for one in found) < 0.25
    assert max(errors_m(one, [f.xyz for f in found]).max() for one in lines) < 0.8


def test_a_road_on_a_bridge_keeps_its_own_line():
    below, above = (
        sight([straight(1.75)], straight(0)),
        sight([straight(1.9, z=6)], straight(0, z=6)),
    )
    assert sorted(one.xyz[:, 2].mean().round() for one in join(below, above)) == [0, 6]


def test_what_one_view_in_four_drew_is_dropped_and_what_it_missed_is_kept():
    path, good, false = straight(0), straight(1.75), straight(-4, 60, 140)
    usual, odd = sight([good], path), sight([false], path)
    (found,) = join([odd[n] if n % 4 == 1 else view for n, view in enumerate(usual)])
    assert errors_m(found.xyz, [good]).max() < 0.15 and length_m(found) > 145
    assert join([(np.eye(4), None)]) == []


def test_a_line_runs_through_its_dashes_and_ends_at_a_junction():
    def dashes(xyz):
        return (xyz[:, 0] % 12 < 3) & (np.abs(xyz[:, 0] - 80) > 12)

    found = join(sight([straight(1.75)], straight(0), "unknown", paint=dashes))
    spans = sorted((one.xyz[:, 0].min(), one.xyz[:, 0].max()) for one in found)
    np.testing.assert_allclose(spans, [(0, 63), (96, 150)], atol=4)
    assert [one.type for one in found] == ["dashed", "dashed"]
    assert 0.25 < found[0].seen.mean() < 0.5


def test_a_streak_that_is_far_dimmer_than_the_drives_paint_is_no_line():
    lines, path = [straight(y) for y in (5.25, 1.75, -1.75)], straight(0)
    assert len(join(sight(lines, path, paint=lambda xyz: 0.25))) == 3
    assert len(join(sight(lines, path, paint=lambda xyz: 0.25 + (xyz[:, 1] > 0)))) == 2


def test_a_line_that_all_views_are_sure_of_needs_no_measurable_paint():
    lines, path = [straight(1.75)], straight(0)
    for sure, expected_m in ((0.95, 150), (0.7, 60)):
        (found,) = join(sight(lines, path, paint=lambda xyz: xyz[:, 0] < 60, sure=sure))
        assert length_m(found) == pytest.approx(expected_m, abs=5)


@pytest.mark.parametrize(("brightness", "expected_m"), [(1.0, 150), (0.4, 90)])
def test_paint_on_a_roads_edge_continues_a_line_and_begins_none(brightness, expected_m):
    path, kerbs = straight(0), [straight(-2, start=90), straight(6)]
    edges = sight(kerbs, path, "road_edge", paint=lambda xyz: brightness)
    painted = sight([straight(-2, stop=90)], path)
    views = [
        (pose, Sightings(*map(np.concatenate, zip(one, other, strict=True))))
        for (pose, one), (_, other) in zip(painted, edges, strict=True)
    ]
    (found,) = (one for one in join(views) if one.type != "road_edge")
    assert set(found.types) == {"solid"} and length_m(found) == pytest.approx(expected_m, abs=3)


def test_beyond_its_paint_a_line_needs_a_second_view():
    seen = sight([straight(1.75)], straight(0, stop=12), paint=lambda p: p[:, 0] < 20, sure=0.95)
    (found,) = join(seen)
    assert found.xyz[:, 0].max() == pytest.approx(48, abs=1.5)


def test_a_side_streets_line_needs_only_the_views_that_look_along_it():
    street, path = polyline((72, 5), (72, 22)), straight(0)
    aside = sight([street], polyline((70, 0), (70, 1)))
    (found,) = joining.join(sight([straight(90)], path), BirdseyeConfig(), aside)
    assert length_m(found) == pytest.approx(17, abs=2)


def test_a_type_changes_where_the_paint_does():
    seen = sight(
        [straight(1.75)], straight(0), "unknown", paint=lambda p: (p[:, 0] < 70) | (p[:, 0] % 9 < 3)
    )
    (found,) = join(seen)
    solid = found.xyz[1:, 0][np.array(found.types) == "solid"]
    assert set(found.types) == {"solid", "dashed"} and solid.max() == pytest.approx(70, abs=8)


@given(st.lists(st.tuples(*[st.floats(-5, 5)] * 3), min_size=1, max_size=5))
def test_no_lines_cross_and_the_best_stays_whole(shapes):
    lines = [line(polyline((0, a), (20, b), (40, c)), "road_edge") for a, b, c in shapes]
    kept = joining.uncrossed([*lines, line(straight(0, stop=40))])
    assert none_cross(kept)
    np.testing.assert_array_equal(kept[0].xyz, straight(0, stop=40))


@given(st.floats(15, 500))
def test_smoothing_removes_ripples_and_keeps_a_bend(radius_m):
    angle = np.arange(60) / radius_m
    rippled = radius_m + 0.2 * np.sin(np.arange(60) * 1.5)
    points = np.stack([rippled * np.cos(angle), rippled * np.sin(angle)], axis=-1)
    assert np.abs(np.hypot(*curves.smoothed(points, 12)[5:-5].T) - radius_m).max() < 0.03


@pytest.mark.parametrize(("sway_m", "left_m"), [(0.05, 0), (0.5, 0.5)])
def test_straightening_removes_a_sway_only_if_it_may_be_noise(sway_m, left_m):
    points = np.column_stack([x := np.arange(200.0), sway_m * np.sin(x / 4)])
    aside_m = curves.straightened(points, 50, 0.08)[30:-30, 1]
    assert np.abs(aside_m).max() == pytest.approx(left_m, abs=0.01)
