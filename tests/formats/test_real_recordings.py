"""The readers on the publishers' own files. Set-aside places are only counted."""

import numpy as np
import pytest
import shapely

from benchmarks.places import divide
from drivecore.formats.scene_reader import SceneReader
from drivecore.formats.sources import find_sources
from drivecore.roadmap import CENTRE_LINES, Element
from drivecore.scene import AgentClass
from tests.formats.samples import read, read_one, shapes


@pytest.mark.parametrize(
    ("folder", "count"), [("argoverse2", 20), ("commonroad", 29), ("taf-bw", 26)]
)
def test_every_file_is_read_with_its_map(drive_data, folder, count):
    scenes = read(drive_data / folder)
    assert len({scene.scene_id for scene in scenes}) == len(scenes) == count
    assert all(
        scene.place and {Element.ROAD, Element.LANE} <= {*scene.road_map.kinds} for scene in scenes
    )


@pytest.mark.parametrize(
    ("folder", "scenes", "mapped"),
    [("ucy/zara02", 1, False), ("sind", 2, True), ("taf-bw", 26, True)],
)
def test_published_tables_need_no_flags_and_no_repairs(drive_data, folder, scenes, mapped):
    reader = SceneReader(drive_data / folder)
    assert [bool(len(scene.road_map)) for _, scene in reader] == [mapped] * scenes
    assert not reader.errors and not reader.account.repaired


def test_argoverse1_splits_and_targets(drive_data):
    sources = find_sources(drive_data / "argoverse1")
    assert [source.split for source in sources] == ["train"] * 2487 + ["val"] * 824
    for source in sources[:2487:50]:
        (scene,) = source.read()
        assert scene.tracks.marked.sum() == 1
        assert len(np.unique(scene.tracks.time_s[scene.tracks.time_s <= scene.present_s])) == 20
        assert not scene.tracks.marked[scene.tracks.dropped_tracks].any()


@pytest.mark.parametrize("dataset", ["Argoverse 2", "CommonRoad", "TAF-BW"])
def test_moving_vehicles_follow_the_direction_of_a_centre_line(drive_data, dataset):
    tuning, _ = divide(drive_data)[dataset]
    moving = on_a_lane = following = 0
    for scene in (scene for path in tuning[:12] for scene in read(path)):
        tracks = scene.tracks
        lines = [shapely.LineString(s) for k in CENTRE_LINES for s in shapes(scene.road_map, k)]
        for track in np.flatnonzero(tracks.classes == AgentClass.VEHICLE):
            xy = tracks.xy[tracks.rows(track)]
            ends = xy[len(xy) // 2 :][:4][[0, -1]]
            points, moved_m = shapely.points(ends)[:, None], np.hypot(*ends[1] - ends[0])
            if moved_m > 1:
                near = shapely.distance(lines, points[0]) < 2
                before, after = shapely.line_locate_point(lines, points)
                on_a_lane += near.any()
                following += (near & (after - before > moved_m / 3)).any()
                moving += 1
    assert on_a_lane > 0.5 * moving  # Argoverse 2's tracks run beyond the edges of its maps.
    assert following > 0.9 * on_a_lane


@pytest.mark.parametrize(
    ("path", "governed"),
    [
        ("commonroad/2020a/USA_Peach-4_8_T-1.xml", 16),
        ("taf-bw/recorded_trackfiles/k733_2020-09-15", 18),
    ],
)
def test_lights_govern_centre_lines(drive_data, path, governed):
    scene = read_one(drive_data / path)
    assert len(scene.signals.at(0)) == governed
    assert np.isin(scene.road_map.kinds[scene.signals.shapes], CENTRE_LINES).all()
