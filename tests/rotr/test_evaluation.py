import dataclasses

import numpy as np
import pytest

import rotr_tf
from drivecore.errors import UserError
from drivecore.formats.maps.fit import is_off_road
from drivecore.roadmap import Element, RoadMap
from drivecore.scene import Scene
from drivecore.training.runs import Runs
from rotr_tf.evaluation import Scoreboard
from rotr_tf.forecasts import Modes
from tests.made_up import draw, moved, straight, street, tiny, tracks_of


def test_off_the_road_is_away_from_areas_and_lanes_but_within_the_map():
    area = np.array([[0.0, 0], [50, 0], [50, 4], [0, 4]])
    lane = np.array([[0.0, 20], [50, 20], [50, 40]])
    road_map = RoadMap.from_shapes([(Element.ROAD, area), (Element.LANE, lane)])
    xy = np.array([[9, 2], [9, 4.4], [9, 4.6], [9, 18.1], [9, 17.9], [60, 10], [np.nan, np.nan]])
    assert is_off_road(xy, road_map).tolist() == [0, 0, 1, 0, 1, 0, 0]


def test_modes_are_judged_on_their_own_scenes_map(monkeypatch):
    predictor, scene = rotr_tf.load(), moved(street(), [5e5, 5e6], 2.0)
    examples = draw(scene, predictor.inputs, tracks=(0, 0))
    xy = np.repeat(examples.future[:, None], 4, axis=1)
    xy[:, 3, 0, 1] -= 12  # One of four strays to the right, for a second.
    monkeypatch.setattr(predictor, "modes", lambda *_: Modes(xy, np.full((2, 4), 0.25)))
    board = Scoreboard(predictor, np.array(predictor.inputs.t_s))
    groups = {"mapped": np.array([True, False]), "bare": np.array([False, True])}
    board.add(examples, groups, [scene.road_map, RoadMap.from_shapes()])
    mapped, bare = (board.result()[name].scores["model"] for name in groups)
    assert (mapped["modes/off_road"], mapped["truth/off_road"]) == (0.25, 0)
    assert "modes/off_road" not in bare


def test_each_class_is_reported_apart():
    paths = {"car": straight([0, 0], [9, 0]), "walker": straight([0, -20], [1, 0])}
    scene = Scene("s", tracks_of(paths, classes=["car", "pedestrian"]))
    scene = dataclasses.replace(scene, road_map=street().road_map)
    report = rotr_tf.evaluate(scene, targets="vehicle,pedestrian", now_s=[3, 4])
    assert {name: group.cases for name, group in report.groups.items()} == {
        "moving": 4,
        "vehicle": 2,
        "pedestrian": 2,
    }
    by_default = rotr_tf.evaluate(scene, now_s=[3, 4]).groups
    assert (by_default["moving"].cases, by_default["pedestrian"]) == (
        2,
        report.groups["pedestrian"],
    )
    assert "pedestrian" not in rotr_tf.evaluate(scene, targets="vehicle").groups
    car, walker = (report.groups[name].scores["model"] for name in ("vehicle", "pedestrian"))
    assert (car["truth/off_road"], walker["truth/off_road"]) == (0, 1)
    assert sum(car[f"rank{rank}/nearest"] for rank in range(1, 7)) == pytest.approx(1)
    table = report.markdown().partition("| each class")[2]
    for row in ("90% region", "calibration error", "modes off the road", "impossible", "mode 6"):
        assert row in table


def test_without_vehicles_people_are_scored_and_learned_from(monkeypatch, tmp_path):
    paths = {str(number): straight([0, number], [1, 0]) for number in range(8)}
    scene = Scene("s", tracks_of(paths, classes=["pedestrian"] * 8))
    assert rotr_tf.evaluate(scene, now_s=3).groups["moving"].cases == 8
    monkeypatch.setattr(Runs, "fit", lambda _, workdir, config, *rest: config.data)
    assert "pedestrian" in rotr_tf.train(tmp_path, scene, preset=tiny()).targets
    with pytest.raises(UserError, match="no vehicle track"):
        rotr_tf.train(tmp_path, scene, preset=tiny(), targets="vehicle")
