import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pyarrow import feather

from drivecore.errors import InputError
from drivecore.formats.lidar.geojson import (
    read_boundaries,
    read_labels,
    read_scored_boundaries,
    write_boundaries,
    write_labels,
)
from drivecore.labels import Labels
from drivecore.sweep import Sweep
from hrnet_maps.datasets.labels import AHEAD_RAD, chain, in_view
from hrnet_maps.recordings import find_recordings
from tests.lidar.roads import write_bin

LINE = np.array([[0.0, 1.75], [48.0, 2.0]])
POINT = Sweep("point", np.float32([[1, 2, 3]]), np.float32([1]))


def collection(*geometries, **members):
    features = [{"type": "Feature", "properties": None, "geometry": g} for g in geometries]
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


def line_string(coordinates):
    return {"type": "LineString", "coordinates": coordinates}


def test_boundaries_survive_a_round_trip(tmp_path):
    write_boundaries(tmp_path / "a.geojson", [LINE, LINE - (0, 3.5004)], np.float32([0.9, 0.25]))
    lines, confidences = read_scored_boundaries(tmp_path / "a.geojson")
    np.testing.assert_allclose(lines, [LINE, LINE - (0, 3.5)])
    assert confidences.tolist() == [0.9, 0.25]


@pytest.mark.parametrize("edges", [None, [], [LINE - (0, 9)]])
def test_types_survive_a_round_trip_and_no_edges_differ_from_unknown_ones(tmp_path, edges):
    labels = Labels([LINE, LINE - (0, 3.5)], ["double", "unknown"], edges)
    write_labels(tmp_path / "a.geojson", labels, "person")
    read = read_labels(tmp_path / "a.geojson")
    assert read.types == labels.types and len(read) == 2
    np.testing.assert_equal(read.edges, edges)


def test_a_type_that_another_program_gave_is_unknown(tmp_path):
    content = collection(line_string(LINE.tolist())).replace("null", '{"type": ["kerb"]}')
    (tmp_path / "a.geojson").write_text(content)
    labels = read_labels(tmp_path / "a.geojson")
    assert (labels.types, labels.edges) == (["unknown"], None)


def test_lines_in_view_turn_corners_and_keep_their_types():
    corner = np.array([[20.0, -30], [20, -2], [-5, -2]])
    found = in_view(Labels([corner], ["dashed"], [corner + 1]), 48, 24, 1)
    np.testing.assert_allclose(found, [[[0, -2], [20, -2], [20, -24]]], atol=1e-6)
    assert found.types == ["dashed"] and len(found.edges[0]) == 3


def test_what_a_gis_saves_is_read(tmp_path):
    several = {"type": "MultiLineString", "coordinates": [[[0, 1, 9], [5, 1, 9]], LINE.tolist()]}
    (tmp_path / "a.geojson").write_text(collection(several, None), encoding="utf-8-sig")
    lines, confidences = read_scored_boundaries(tmp_path / "a.geojson")
    assert [line.tolist() for line in lines] == [[[0, 1], [5, 1]], LINE.tolist()]
    assert confidences.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is not whole JSON"),
        ("[]", "is not a GeoJSON FeatureCollection"),
        (collection({"type": "Point", "coordinates": [0, 0]}), "feature 1 is a Point"),
        (collection(line_string([[0, 0]])), "two or more finite positions"),
        (collection(line_string([[0, 0], [1, None]])), "two or more finite positions"),
        (collection(frame="wgs84"), "is in the wgs84 frame"),
        (collection(format_version=3), "upgrade"),
    ],
)
def test_bad_labels_get_their_cause(tmp_path, content, cause):
    (tmp_path / "a.geojson").write_text(content)
    with pytest.raises(InputError, match=f"a.geojson: .*{cause}"):
        read_boundaries(tmp_path / "a.geojson")


def test_a_persons_work_is_never_replaced(tmp_path):
    path = tmp_path / "a.geojson"
    for author in ("model", "model", "person", "person"):
        write_boundaries(path, [LINE], author=author)
    corrected = path.read_text()
    edited = corrected.replace("person", "model").replace("1.75", "1.8")
    for content in (corrected, edited, collection(), "notes"):
        path.write_text(content)
        with pytest.raises(InputError, match="may hold labels or edits"):
            write_boundaries(path, [])
        assert path.read_text() == content


@given(arrays(np.float64, (3, 6, 2), elements=st.floats(-80, 80), fill=st.nothing()))
def test_lines_in_view_rise_in_x_and_go_from_left_to_right(lines):
    found = in_view(lines, 48, 24, 1, AHEAD_RAD)
    for line in found:
        assert (np.diff(line[:, 0]) > 0).all()
        assert ((line >= (0, -24)) & (line <= (48, 24))).all()
    assert (np.diff([line[0, 1] for line in found]) <= 0).all()


def test_pieces_chain_in_either_direction_and_straight_on_at_a_fork():
    ends = [((10, 0), (20, 3)), ((20, 0), (10, 0)), ((0, 0), (10, 0)), ((20, 0), (20, 9))]
    found = chain([np.array(piece, float) for piece in ends])
    assert sorted(sorted(line.tolist()) for line in found) == [
        [[0, 0], [10, 0], [20, 0]],
        [[10, 0], [20, 3]],
        [[20, 0], [20, 9]],
    ]


def test_sweeps_pair_with_the_geojson_beside_them(tmp_path):
    for name in ("train/town/0.bin", "train/town/1.bin", "val/0.bin"):
        write_bin(tmp_path / name, POINT)
    backwards = np.array([[60.0, -2], [-10, -2]])
    write_boundaries(tmp_path / "train/town/0.geojson", [backwards, LINE])
    write_boundaries(tmp_path / "val/0.geojson", [])
    town, val = find_recordings(tmp_path)
    assert (town.sweep_id, town.place, town.split) == ("train/town/0", "train/town", "train")
    np.testing.assert_allclose(town.read()[1], [LINE, [[0, -2], [48, -2]]], atol=1e-6)
    assert (val.split, val.read()[1].lines) == ("val", [])


def test_missing_labels_and_labels_in_another_frame_are_errors(tmp_path):
    write_bin(tmp_path / "a.bin", POINT)
    with pytest.raises(InputError, match=r"put a\.geojson beside a\.bin"):
        find_recordings(tmp_path)
    write_boundaries(tmp_path / "a.geojson", [LINE + 456_000])
    with pytest.raises(InputError, match=r"a\.geojson: has no line within"):
        find_recordings(tmp_path / "a.bin")[0].read()


def test_a_logs_map_becomes_whole_boundaries_in_the_sweeps_frame(tmp_path):
    def lane(left_x, right_x, start, stop, right_mark="SOLID_WHITE", z=20):
        sides = {"left": (left_x, "DASHED_WHITE"), "right": (right_x, right_mark)}
        segment = {}
        for side, (x, mark) in sides.items():
            segment[f"{side}_lane_boundary"] = [{"x": x, "y": y, "z": z} for y in (start, stop)]
            segment[f"{side}_lane_mark_type"] = mark
        return segment

    lanes = [
        *(lane(98, 102, start, start + 30) for start in (190, 220)),
        lane(98, 94, 250, 220, "NONE"),  # Oncoming, and shares a side.
        lane(98.1, 94, 215, 205, "NONE"),  # The same paint again, cut differently.
        lane(108, 112, 190, 250, z=27),  # On a bridge.
    ]
    log = tmp_path / "val" / "some-log"
    for folder in ("map", "sensors/lidar"):
        (log / folder).mkdir(parents=True)
    archive = {"lane_segments": dict(enumerate(lanes))}
    (log / "map/log_map_archive_some-log.json").write_text(json.dumps(archive))
    time_ns, north = 315973157959879000, {"qw": 0.5**0.5, "qx": 0.0, "qy": 0.0, "qz": 0.5**0.5}
    poses = [
        {"timestamp_ns": time_ns + 5_000_000 * row, **north, "tx_m": 100.0 + row}
        | {"ty_m": 200.0, "tz_m": 20.0}
        for row in (-1, 0, 1)
    ]
    feather.write_feather(pa.Table.from_pylist(poses), log / "city_SE3_egovehicle.feather")
    point = pa.table({name: [1.0] for name in ("x", "y", "z", "intensity")})
    feather.write_feather(point, log / f"sensors/lidar/{time_ns}.feather")

    (recording,) = find_recordings(tmp_path)
    assert (recording.place, recording.split) == ("some-log", "val")
    expected = [[(x, y) for x in (0, 20, 48)] for y in (2, -2)]
    np.testing.assert_allclose(recording.read()[1], expected, atol=1e-6)
