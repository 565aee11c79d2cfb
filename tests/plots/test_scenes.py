import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.path import Path

from drivecore.images import to_pixels
from drivecore.roadmap import Element, Light, RoadMap, Signals
from drivecore.scene import Scene, Tracks
from rotr_tf.forecasts import Forecasts
from rotr_tf.plots import style
from rotr_tf.plots.heat import time_colours
from rotr_tf.plots.scenes import comparison_figure, forecast_figure, heat_map_figure
from rotr_tf.plots.trajectories import ellipses
from rotr_tf.plots.view import WIDEST_M, View

FAR = np.array([5e5, 5e6])
NOW_S, T_S = 3.0, np.arange(1.0, 6.0)


def make_case(places=((0, 0),), speeds=(8,), *, marked=(), until_s=8.0, shift=FAR, ids=None):
    """Targets that are at `places` now and drive north, without size, heading or map."""
    time_s = np.arange(0, until_s + 0.01, 0.5)
    places, velocity = shift + np.array(places), np.outer(speeds, [0, 1])
    count = len(places)
    track = np.repeat(np.arange(count), len(time_s))
    xy = places[:, None] + velocity[:, None] * (time_s - NOW_S)[:, None]
    ids = ids or [f"{index:03}" for index in range(count)]
    tracks = Tracks.from_rows(
        ids, track, np.tile(time_s, count), xy.reshape(-1, 2), marked=np.isin(track, marked)
    )
    travel = velocity[:, None, None] * np.outer([1, 0.5, 1.2], T_S)[..., None]
    forecasts = Forecasts(
        tracks=np.arange(count),
        track_ids=tracks.ids,
        now_s=np.full(count, NOW_S),
        t_s=T_S,
        xy=places[:, None, None] + travel,
        probability=np.tile([0.7, 0.25, 0.05], (count, 1)),
        covariance=np.broadcast_to(np.eye(2), (count, 3, 5, 2, 2)),
    )
    return Scene("scene", tracks), forecasts


def with_road(scene, shift=FAR):
    lane = shift + np.array([(0.0, 10), (0, 60)])
    road = shift + np.array([(-2.0, -50), (2, -50), (2, 60), (-2, 60)])
    shapes = [(Element.CONNECTION, lane), (Element.ROAD, road), (Element.ROAD, road + 900)]
    signals = Signals.from_rows([(0, 0.0, Light.PROHIBITED), (0, 4.0, Light.PERMITTED)])
    return dataclasses.replace(scene, road_map=RoadMap.from_shapes(shapes), signals=signals)


def drawn(axes, label):
    found = [item for item in axes.collections if item.get_label() == label]
    return [path.vertices for item in found for path in item.get_paths()]


def legend_of(figure):
    return {text.get_text() for text in figure.legends[0].get_texts()}


def in_view(axes, xy):
    low, high = np.transpose([axes.get_xlim(), axes.get_ylim()])
    return bool(((low < xy) & (xy < high)).all())


def test_history_future_and_likely_modes_are_drawn_in_place():
    scene, forecasts = make_case()
    (axes,) = forecast_figure(scene, forecasts, history_s=2.0).axes
    np.testing.assert_array_equal(drawn(axes, "history")[0][[0, -1]] - FAR, [(0, -16), (0, 0)])
    np.testing.assert_array_equal(drawn(axes, "true future")[0][[0, -1]] - FAR, [(0, 0), (0, 40)])
    np.testing.assert_array_equal(np.array(drawn(axes, style.MODES))[:, 1:], forecasts.xy[0, :2])
    assert {"70%", "25%", "000"} <= {text.get_text() for text in axes.texts}


def test_an_unknown_size_and_heading_give_a_usual_car_along_its_movement():
    (axes,) = forecast_figure(*make_case()).axes
    np.testing.assert_allclose(np.ptp(drawn(axes, "target")[0], axis=0), [1.9, 4.5])


def test_the_legend_lists_what_is_drawn_and_covers_nothing():
    scene, forecasts = make_case(until_s=NOW_S)
    figure = forecast_figure(with_road(scene), dataclasses.replace(forecasts, covariance=None))
    assert legend_of(figure) == {style.MODES, "history", "target", "light: stop"}
    to_pixels(figure)
    box = figure.legends[0].get_window_extent()
    assert figure.bbox.count_contains(box.corners()) == 4
    assert not box.overlaps(figure.axes[0].bbox)


def test_what_is_out_of_view_is_culled():
    scene, forecasts = make_case([(0, 0), (9, 0), (900, 0)], [8, 0, 0])
    (axes,) = forecast_figure(with_road(scene), forecasts.select([0])).axes
    assert len(drawn(axes, "other road user")) == 1
    assert (
        max(path.vertices[:, 0].max() for item in axes.collections for path in item.get_paths())
        < FAR[0] + 100
    )


def test_large_coordinates_give_the_same_picture():
    def picture(shift):
        scene, forecasts = make_case(shift=shift)
        return to_pixels(forecast_figure(with_road(scene, shift), forecasts)).astype(int)

    assert (np.abs(picture(FAR) - picture(np.zeros(2))) > 16).mean() < 0.002


@pytest.mark.parametrize(("marked", "framed"), [((), 50), ((7,), 7)])
def test_the_view_frames_the_marked_else_the_moving(marked, framed):
    places = [(6 * index, 0) for index in range(50)] + [(1000, 0)]
    scene, forecasts = make_case(places, [0] * 50 + [8], marked=marked)
    (axes,) = forecast_figure(scene, forecasts).axes
    assert in_view(axes, forecasts.xy[framed, :2])
    assert len(drawn(axes, style.MODES)) == 2
    assert np.ptp(axes.get_xlim()) <= WIDEST_M


@given(seed=st.integers(0, 2**32), count=st.integers(1, 30), spread_m=st.floats(0, 1e4))
def test_a_view_is_readable_and_holds_a_whole_group(seed, count, spread_m):
    rng = np.random.default_rng(seed)
    groups = FAR + rng.uniform(0, spread_m, (count, 1, 2)) + rng.uniform(0, 60, (count, 5, 2))
    view = View.around(list(groups))
    assert view.side_m <= WIDEST_M
    assert view.meets(groups, groups).all(axis=1).any()


def test_ids_and_titles_are_never_mathtext():
    scene, forecasts = make_case(ids=[r"$\bad{$"])
    figure = forecast_figure(dataclasses.replace(scene, scene_id="$^$"), forecasts)
    assert figure.axes[0].get_title("left") == "$^$ at 3.0 s"
    assert r"$\bad{$" in [text.get_text() for text in figure.axes[0].texts]
    to_pixels(figure)  # Mathtext would raise here.


def test_an_ellipse_holds_nine_tenths_of_its_normal():
    covariance = np.array([[4.0, 1.5], [1.5, 1.0]])
    outline = Path(ellipses(FAR[None], covariance[None])[0])
    samples = np.random.default_rng(0).multivariate_normal(FAR, covariance, 20_000)
    assert outline.contains_points(samples).mean() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(("speed", "count"), [(8, 6), (0, 1)])
def test_ellipses_do_not_pile_up(speed, count):
    (axes,) = forecast_figure(*make_case(speeds=[speed])).axes
    assert len(drawn(axes, style.ELLIPSES)) == count


def test_a_comparison_shares_its_view_along_a_row():
    scene, near = make_case()
    wild = dataclasses.replace(near, xy=near.xy + np.array([70, 0]))
    figure = comparison_figure([(scene, {"a": near, "b": wild}), (scene, {"b": near, "a": near})])
    assert [axes.get_title("left") for axes in figure.axes] == ["a", "b", "b", "a"]
    first, second, third, _ = figure.axes
    assert first.get_xlim() == second.get_xlim() != third.get_xlim()
    assert second.bbox.x0 == third.bbox.x0
    assert in_view(first, wild.xy[0, :2])


def test_heat_lands_on_its_cell_in_its_steps_colour():
    scene, forecasts = make_case()
    heat = np.zeros((1, 5, 16, 24))
    heat[0, range(5), 2, [3, 6, 9, 12, 15]] = 1
    world_from_cell = np.column_stack([[[0, -3], [3, 0]], FAR + np.array([30, 0])])
    forecasts = dataclasses.replace(
        forecasts, heat_maps=heat, world_from_cell=world_from_cell[None]
    )
    figure = heat_map_figure([(scene, forecasts)])
    pixels = to_pixels(figure)
    for column, time_s in ((3, 1.0), (15, 5.0)):
        x, y = figure.axes[1].transData.transform(world_from_cell @ [column, 2, 1])
        expected = time_colours(T_S).to_rgba(np.array([time_s]), bytes=True)[0, :3]
        np.testing.assert_allclose(pixels[-int(y), int(x)], expected.astype(int), atol=2)


def test_unfit_forecasts_are_refused():
    scene, forecasts = make_case([(0, 0), (9, 0)], [8, 8])
    with pytest.raises(ValueError, match="same now_s"):
        forecast_figure(scene, dataclasses.replace(forecasts, now_s=np.array([2.0, 3.0])))
    with pytest.raises(ValueError, match="one target"):
        comparison_figure([(scene, {"model": forecasts})])
    with pytest.raises(ValueError, match="no heat maps"):
        heat_map_figure([(scene, forecasts.select([0]))])


def test_a_crowd_still_gets_ellipses_for_three_targets():
    (axes,) = forecast_figure(*make_case([(4 * n, 0) for n in range(12)], [8] * 12)).axes
    assert len(drawn(axes, style.ELLIPSES)) == 3 * 5


def test_chosen_tracks_are_framed_and_each_has_one_colour_of_its_own():
    scene, forecasts = make_case([(0, 0), (4, 0), (300, 0), (304, 0), (500, 0)], [8] * 5)
    (axes,) = forecast_figure(scene, forecasts, tracks=["004", "002"]).axes
    assert in_view(axes, forecasts.xy[[2, 4]]) and not in_view(axes, forecasts.xy[0])
    names = {text.get_text(): to_hex(text.get_color()) for text in axes.texts}
    assert (names["004"], names["002"]) == style.TARGETS[:2]
    *_, modes = (item for item in axes.collections if item.get_label() == style.MODES)
    (boxes,) = (item for item in axes.collections if item.get_label() == "target")
    assert [to_hex(one) for one in modes.get_colors()[::2]] == [names["004"], names["002"]]
    assert [to_hex(one) for one in boxes.get_facecolors()] == [names["002"], names["004"]]


def test_a_road_user_is_drawn_as_what_it_was_known_to_be_then():
    scene, forecasts = make_case([(0, 0), (9, 0)], [8, 8])
    later_a_walker = 2 * ((scene.tracks.xy[:, 0] > FAR[0]) & (scene.tracks.time_s > NOW_S))
    tracks = dataclasses.replace(scene.tracks, classes=np.uint8([0, 2]), row_classes=later_a_walker)
    (axes,) = forecast_figure(Scene("s", tracks), forecasts.select([0])).axes
    np.testing.assert_allclose(np.ptp(drawn(axes, "other road user")[0], axis=0), [1.9, 4.5])
