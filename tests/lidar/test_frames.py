"""A sweep in another frame, unit or layout is read rightly, or refused with the flag to try."""

import dataclasses
import json
import logging

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import hrnet_maps
from drivecore.errors import InputError, PartlyDone
from drivecore.formats.lidar.geojson import read_boundaries, write_boundaries
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep, sweep_from_array
from drivecore.geometry import arc_length, transform
from hrnet_maps import heading
from hrnet_maps.birdseye.clipping import clip
from hrnet_maps.datasets.labelled import unseen_sweeps
from hrnet_maps.evaluation.reports import Report
from hrnet_maps.mapping.drives import find_drives
from tests.lidar.roads import LINES_Y, pose, road_sweep, with_box, write_bin

ROAD = with_box(road_sweep(), (6, -9, -1.5), (11, -4, 0.5))
ROWS = np.column_stack([ROAD.xyz, ROAD.intensity])
LABELS = [np.array([[0, y_m], [48, y_m]]) for y_m in LINES_Y]

# How a file's columns come from ours, and the option that undoes it.
FRAMES = {
    "camera": ([1, 2, 0, 3], (-1, -1, 1, 1), {"forward": "z"}),
    "y up": ([0, 2, 1, 3], (1, 1, -1, 1), {"up": "y", "forward": "x"}),
    "z down": ([0, 1, 2, 3], (1, -1, -1, 1), {"up": "-z"}),
    "feet": ([0, 1, 2, 3], (*[1 / 0.3048] * 3, 1), {"length_unit": "ft"}),
    "turned": ([1, 0, 2, 3], (-1, 1, 1, 1), {"forward": "y"}),
}


def write_pcd(path, rows, field="intensity", kind="F", viewpoint="0 0 0 1 0 0 0", text=None):
    header = (
        f"FIELDS x y z {field}\nSIZE 4 4 4 4\nTYPE F F F {kind}\nVIEWPOINT {viewpoint}\n"
        f"POINTS {len(rows)}\nDATA {'ascii' if text else 'binary'}\n"
    )
    path.write_bytes(header.encode() + (text.encode() if text else rows.tobytes()))
    return path


@pytest.mark.parametrize("name", FRAMES)
def test_another_frame_is_refused_with_the_flag_that_mends_it(tmp_path, name):
    columns, scale, options = FRAMES[name]
    (ROWS[:, columns] * scale).astype("<f4").tofile(path := tmp_path / "a.bin")
    flag, value = next(iter(options.items()))
    with pytest.raises(InputError, match=f"a.bin: .*try.* --{flag}={value}"):
        hrnet_maps.predict(path)
    starts = [line[0, 1] for line in hrnet_maps.predict(path, **options).boundaries]
    np.testing.assert_allclose(starts, LINES_Y, atol=0.15)


def test_a_turned_drive_is_refused_whole_but_one_crossing_is_not(tmp_path):
    turned = dataclasses.replace(ROAD, xyz=ROAD.xyz[:, [1, 0, 2]] * (-1, 1, 1))
    for step in range(4):
        write_bin(tmp_path / f"turned/{step}.bin", turned)
        write_bin(tmp_path / f"crossing/{step}.bin", ROAD if step else turned)
    with pytest.raises(PartlyDone, match="turned: each sweep seems to be turned") as error:
        hrnet_maps.predict(tmp_path)
    assert len(error.value.result) == 4


def test_eight_columns_are_not_read_as_twice_the_points(tmp_path):
    extra = np.random.default_rng(0).random((len(ROWS), 4))
    np.hstack([ROWS, extra]).astype("<f4").tofile(path := tmp_path / "a.bin")
    with pytest.raises(InputError, match="try --bin_columns=8"):
        read_sweep(path)
    np.testing.assert_array_equal(read_sweep(path, SweepOptions(bin_columns=8)).xyz, ROAD.xyz)


@pytest.mark.parametrize("alpha", [0, 255])
@pytest.mark.parametrize("form", ["F", "U", "text"])
def test_grey_in_a_packed_colour_is_an_intensity(tmp_path, form, alpha):
    grey, rows = np.arange(256, dtype="<u4"), ROWS[:: len(ROWS) // 256][:256].copy()
    rows.view("<u4")[:, 3] = packed = grey * 0x010101 + (alpha << 24)
    text = "".join(f"{x} {y} {z} {c}\n" for (x, y, z), c in zip(rows[:, :3], packed, strict=True))
    kind, text = ("F", text) if form == "text" else (form, None)
    path = write_pcd(tmp_path / "a.pcd", rows, "rgb", kind, text=text)
    sweep = read_sweep(path, SweepOptions(intensity_field="rgb"))
    np.testing.assert_array_equal(sweep.intensity, grey)


@pytest.mark.parametrize("where", [pose(3, 1, 0, 20), pose(120, -40, 2, -100, roll_deg=5)])
@pytest.mark.parametrize("stored_in_the_world", [True, False])
def test_a_viewpoint_brings_the_points_around_the_sensor(tmp_path, where, stored_in_the_world):
    rows = np.vstack([ROWS, np.zeros((1, 4), np.float32)])
    if stored_in_the_world:
        rows[:-1, :3] = transform(where, ROAD.xyz)
    turn = np.roll(Rotation.from_matrix(where[:3, :3]).as_quat(), 1)
    viewpoint = " ".join(map(str, [*where[:3, 3], *turn]))
    sweep = read_sweep(write_pcd(tmp_path / "a.pcd", rows, viewpoint=viewpoint))
    np.testing.assert_allclose(sweep.xyz, ROAD.xyz, atol=1e-4)


@pytest.mark.parametrize("resaved", [False, True])
def test_a_models_own_output_is_not_scored(tmp_path, resaved):
    write_bin(tmp_path / "a.bin", ROAD)
    hrnet_maps.predict(tmp_path, out=tmp_path, pictures=0)
    if resaved:
        features = json.loads((label := tmp_path / "a.geojson").read_text())["features"]
        label.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    with pytest.raises(InputError, match=r"a\.geojson: holds a model's own output"):
        hrnet_maps.evaluate(tmp_path)


def test_runs_end_with_their_account_and_reports_keep_it(tmp_path, caplog, monkeypatch):
    for name in "ab":
        np.vstack([ROWS, np.zeros((7, 4), "<f4")]).tofile(tmp_path / f"{name}.bin")
    (tmp_path / "c.e57").touch()
    write_boundaries(label := tmp_path / "a.geojson", [*LABELS, LABELS[0] - (90, 0)])
    content = json.loads(label.read_text())
    content["features"] += [{"geometry": {"type": "LineString", "coordinates": []}}]
    label.write_text(json.dumps(content))
    assert len(read_boundaries(label)) == 4

    hrnet_maps.evaluate(tmp_path, out=tmp_path / "out")
    assert Report.read(tmp_path / "out/metrics.json").account.counts == {
        **{"sweeps": 1, "points": len(ROWS), "labels": 3, "no_returns": 7},
        **{"lines_out_of_view": 1, "empty_lines": 1, "unlabelled": 1, "not_sweeps": 1},
    }
    assert "1 sweep without labels" in (tmp_path / "out/metrics.md").read_text()
    monkeypatch.setattr(logging.getLogger("drivecore"), "propagate", True)
    hrnet_maps.predict(tmp_path)
    assert "Dropped: 14 points that are no returns" in caplog.messages[-1]


@given(st.lists(st.tuples(st.integers(-20, 70), st.integers(-40, 40)), min_size=2, max_size=8))
def test_clipping_keeps_the_length_that_shapely_finds_in_view(points):
    line, view = np.array(points) + 0.5, shapely.box(0, -24, 48, 24)
    steps = shapely.linestrings(np.stack([line[:-1], line[1:]], axis=1))
    for compiled in (False, True):
        parts = clip(line, 48, 24, compiled=compiled).parts
        assert sum(arc_length(part)[-1] for part in parts) == pytest.approx(
            shapely.length(shapely.intersection(steps, view)).sum(), abs=1e-6
        )


def test_a_picture_shows_the_models_own_view():
    tracing = hrnet_maps.predict(ROAD)
    wider = dataclasses.replace(tracing, view_m=(96.0, 30.0))
    assert hrnet_maps.plot(ROAD, wider) != hrnet_maps.plot(ROAD, tracing)


@pytest.mark.long
def test_no_simulated_sweep_is_refused():
    tracer, sweeps = hrnet_maps.load(), unseen_sweeps(300)
    for index in range(len(sweeps)):
        sweep = sweeps[index][0]
        read = sweep_from_array(np.column_stack([sweep.xyz, sweep.intensity]))
        heading.require_ahead(tracer, read, tracer.trace(read, edges=True), SweepOptions())


def test_no_real_sweep_or_drive_is_refused(drive_data):
    tracer = hrnet_maps.load()
    for name in ("argoverse2/sensor", "ouster", "semantickitti", "sweeps"):
        for path in find_sweeps(drive_data / name):
            assert not heading.turned_sweeps(tracer, [path], SweepOptions())
    for name in ("argoverse2/sensor", "semantickitti/09", "sweeps/kitti"):
        for drive in find_drives(drive_data / name, drive=DriveOptions(join=True)):
            assert drive.poses is not None
