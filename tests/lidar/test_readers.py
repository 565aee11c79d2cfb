import contextlib
import io
import struct
import subprocess
import sys

import laspy
import lzf
import numpy as np
import pyarrow as pa
import pytest
from absl import flags
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather
from pypcd4 import Encoding, PointCloud

from drive_cli import sweep_flags
from drivecore.errors import InputError
from drivecore.formats.lidar import sweeps
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep, sweep_ids

_RANDOM = np.random.default_rng(0)
XYZ = (_RANDOM.uniform((-30, -30, -2), (30, 30, -1), (20, 3)) * 8).round().astype("<f4") / 8
INTENSITY = _RANDOM.integers(1, 256, 20).astype("<f4")
ROWS = np.column_stack([XYZ, INTENSITY])
FIVE = np.column_stack([ROWS, np.arange(20, dtype="<f4")])


def text(rows):
    return "".join(" ".join(map(str, row)) + " \r\n" for row in rows).encode()


def ply(encoding):
    header = f"""ply
format {encoding} 1.0
comment made for a test
element camera 1
property short focus
element vertex 20
property double x
property float y
property float32 z
property uchar Intensity
element face 1
property list uchar int vertex_indices
end_header
""".encode()
    if encoding == "ascii":
        return header + b"7\n" + text(ROWS) + b"3 0 1 2\n"
    layout = ("<" if "little" in encoding else ">") + "dffB"
    body = b"".join(struct.pack(layout, *row[:3], int(row[3])) for row in ROWS)
    return header + bytes(2) + body + b"\3" + bytes(12)


def pcd(encoding):
    file = io.BytesIO()
    PointCloud.from_xyzi_points(np.tile(ROWS, (10, 1))).save(file, Encoding(encoding))
    assert f"DATA {encoding}\n".encode() in file.getvalue()
    return file.getvalue()


def las(compressed):
    cloud, file = laspy.create(point_format=6), io.BytesIO()
    cloud.header.scales, cloud.header.offsets = [0.001] * 3, [10, -5, 2]
    cloud.x, cloud.y, cloud.z = XYZ.T
    cloud.intensity = INTENSITY.astype(np.uint16)
    cloud.write(file, do_compress=compressed)
    return file.getvalue()


def arrow(**columns):
    file = io.BytesIO()
    feather.write_feather(pa.table(columns), file)
    return file.getvalue()


HALVES = dict(zip("xyz", XYZ.T.astype(np.float16), strict=True))
FILES = {
    "kitti.bin": ROWS.tobytes(),
    "nuscenes.pcd.bin": (FIVE[:, [1, 0, 2, 3, 4]] * np.float32([-1, 1, 1, 1, 1])).tobytes(),
    "argoverse.feather": arrow(**HALVES, intensity=INTENSITY.astype(np.uint8)),
    **{f"{e}.ply": ply(e) for e in ("ascii", "binary_little_endian", "binary_big_endian")},
    **{f"{e}.pcd": pcd(e) for e in ("ascii", "binary", "binary_compressed")},
    "plain.LAS": las(False),
    "packed.laz": las(True),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content=FILES["kitti.bin"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_points(write, name):
    sweep = read_sweep(write(name, FILES[name]))
    assert sweep.sweep_id == name.partition(".")[0]
    assert sweep.xyz.dtype == sweep.intensity.dtype == np.float32
    np.testing.assert_allclose(sweep.xyz[-20:], XYZ, atol=1e-5)
    np.testing.assert_array_equal(sweep.intensity[-20:], INTENSITY)


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_short_is_refused(write, name):
    path = write(name, FILES[name][: len(FILES[name]) * 3 // 4 - 1])
    with pytest.raises(InputError) as error:
        read_sweep(path)
    assert error.value.path == str(path)


@given(st.sampled_from(sorted(FILES)), st.floats(0, 1), st.binary(min_size=1, max_size=4))
def test_damage_gives_finite_points_or_a_message(tmp_path_factory, name, where, damage):
    content = bytearray(FILES[name])
    start = int(where * len(content))
    content[start : start + len(damage)] = damage
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        assert np.isfinite(read_sweep(path).xyz).all()


@pytest.mark.parametrize(
    ("encoding", "padding_stored"),
    [("binary", True), *((e, p) for e in ("ascii", "binary_compressed") for p in (True, False))],
)
def test_pcd_with_padding_a_short_field_and_a_nan_row(write, encoding, padding_stored):  # F14
    header = (
        "# .PCD v.7\nVERSION .7\nFIELDS x y z _ intensity _\nSIZE 4 4 4 1 2 1\nTYPE F F F U U U\n"
        f"COUNT 1 1 1 4 1 12\nWIDTH 3\nHEIGHT 1\nPOINTS 3\nDATA {encoding}\n"
    )
    x, y, z = np.array([[1, 2, 3], [np.nan] * 3, [4, 5, 6]], "<f4").T[..., None]
    short, long = (np.full((3, count * padding_stored), 9, "u1") for count in (4, 12))
    fields = [x, y, z, short, np.array([[300], [7], [65535]], "<u2"), long]
    if encoding == "ascii":
        body = text(np.hstack(fields))
    elif encoding == "binary":
        body = b"".join(field[row].tobytes() for row in range(3) for field in fields) + bytes(99)
    else:
        block = b"".join(field.tobytes() for field in fields)
        packed = lzf.compress(block, 2 * len(block))
        body = struct.pack("<II", len(packed), len(block)) + packed + bytes(99)
    sweep = read_sweep(write("padded.pcd", header.encode() + body))
    assert sweep.xyz.tolist() == [[1, 2, 3], [4, 5, 6]]
    assert sweep.intensity.tolist() == [300, 65535]


def test_a_pcd_needs_no_count_line_and_its_zero_rows_are_no_returns(write):
    header = b"FIELDS x y z i ring\nSIZE 4 4 4 4 2\nTYPE F F F F U\nWIDTH 1\nHEIGHT 2\nDATA ascii\n"
    sweep = read_sweep(write("old.pcd", header + b"0 0 0 5 1\n1\t2  3 6 2\n"))
    assert (sweep.xyz.tolist(), sweep.laser.tolist()) == ([[1, 2, 3]], [2])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("five.bin", FIVE.tobytes(), "seems to have 5 values a point"),  # F13
        ("three.bin", XYZ.tobytes(), "seems to have 3 values a point"),
        ("four.pcd.bin", ROWS.tobytes(), "seems to have 4 values a point"),
        ("noise.bin", _RANDOM.bytes(1600), "does not hold float32 coordinates"),
        ("dark.feather", arrow(**HALVES), "no field 'intensity'.*fields are x, y, z"),  # F13
        ("void.feather", arrow(**HALVES, intensity=np.full(20, np.nan)), "no number in"),
        ("boxes.feather", arrow(tx_m=[1.0]), "is not a point cloud"),
        ("empty.ply", b"", "is empty"),
        ("page.pcd", b"<html></html>", "is not a PCD file"),
        ("page.ply", b"<html></html>", "is not a PLY file"),
        ("vast.ply", ply("ascii").replace(b"vertex 20", b"vertex 99999999999"), "the limit is"),
        ("vast.pcd", pcd("binary").replace(b"POINTS 200", b"POINTS 99999999999"), "the limit is"),
        ("page.las", b"<html></html>", "is not a LAS file"),
        ("records.las", las(False)[:100] + b"\xff" * 4 + las(False)[104:], "or damaged"),
        ("chunks.laz", las(True)[:-12] + b"\xff" * 12, "or damaged"),
        ("tracks.csv", b"x,y", "is not a LiDAR sweep"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_bad_files_get_their_cause(write, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_sweep(write(name, content))


def test_a_file_over_the_limit_is_not_read(write, monkeypatch):
    monkeypatch.setattr(sweeps, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="over the limit"):
        read_sweep(write("large.bin"))


@pytest.mark.parametrize(
    ("forward", "xy"), [("x", [1, 2]), ("y", [2, -1]), ("-x", [-1, -2]), ("-y", [-2, 1])]
)
def test_forward_turns_the_cloud_without_mirroring_it(write, forward, xy):
    path = write("one.bin", np.float32([1, 2, 3, 4]).tobytes())
    assert read_sweep(path, SweepOptions(forward=forward)).xyz.tolist() == [[*xy, 3]]


def test_flags_choose_the_layout_and_the_field(write):
    values = flags.FlagValues()
    options, drive = sweep_flags.define(values), sweep_flags.define_drive(values)
    values(["hrnet", "--bin_columns=5", "--intensity_field=4", "--crs=PIT", "--accumulate=3"])
    assert read_sweep(write("five.bin", FIVE.tobytes()), options()).intensity.tolist() == [
        *range(20)
    ]
    assert drive() == DriveOptions(accumulate=3, crs="PIT")
    assert drive().wants_map


def test_sweeps_are_found_in_order_of_time_among_other_files(write, tmp_path):
    wanted = [write(name) for name in ("a/9.bin", "a/10.bin", "b/9.bin", "b/9.pcd")]
    for name in ("a/.9.bin", "a/9.geojson", "run/progress.json", "run/weights.bin"):
        write(name)
    write("annotations.feather", arrow(tx_m=[1.0]))
    assert find_sweeps(tmp_path) == wanted
    assert sweep_ids(wanted) == ["a/9", "10", "b/9.bin", "b/9.pcd"]


def test_a_folder_without_sweeps_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no LiDAR sweep"):
        find_sweeps(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        find_sweeps(tmp_path / "absent")


def test_flags_import_no_numpy_and_readers_no_tensorflow():
    code = """
import sys, drive_cli.sweep_flags
assert "numpy" not in sys.modules
import hrnet_maps.recordings, hrnet_maps.joining, hrnet_maps.accumulation
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
