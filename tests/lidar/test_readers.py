import struct
import subprocess
import sys

import laspy
import lzf
import numpy as np
import pytest
from absl import flags

from drive_cli import sweep_flags
from drivecore.errors import InputError
from drivecore.formats.lidar import sweeps
from drivecore.formats.lidar.options import DriveOptions, SweepOptions
from drivecore.formats.lidar.sweeps import find_sweeps, read_sweep, sweep_ids
from tests.lidar.clouds import FILES, FIVE, HALVES, INTENSITY, ROWS, XYZ, arrow, las, pcd, ply, text


def degrees():
    return (ROWS * (1e-5, 1e-5, 1, 1) + (8.4, 10.2, 0, 0)).astype("<f4")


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


@pytest.mark.parametrize(
    ("encoding", "padding_stored"),
    [("binary", True), *((e, p) for e in ("ascii", "binary_compressed") for p in (True, False))],
)
def test_pcd_with_padding_a_short_field_and_a_nan_row(write, encoding, padding_stored):
    """Guards against a misread PCD layout."""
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
        ("five.bin", FIVE.tobytes(), "seems to have 5 values a point"),
        ("three.bin", XYZ.tobytes(), "seems to have 3 values a point"),
        ("four.pcd.bin", ROWS.tobytes(), "seems to have 4 values a point"),
        ("noise.bin", np.random.default_rng(0).bytes(1600), "does not hold float32 coordinates"),
        ("dark.feather", arrow(**HALVES), "no field 'intensity'.*fields are x, y, z"),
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
        ("twice.ply", ply("ascii").replace(b"float y", b"float x"), "two properties named 'x'"),
        ("wide.ply", ply("ascii").replace(b" \r\n", b" 1" * 60_000), "a line of over"),
        ("fields.pcd", pcd("ascii").replace(b"COUNT 1", b"COUNT 9999999"), "once unpacked"),
        ("void.bin", (ROWS * np.nan).tobytes(), "each is NaN"),
        ("zeros.bin", bytes(1600), r"each is NaN, \(0, 0, 0\)"),
        ("text.bin", b"1.5,2.5,0.1,0.9\n" * 50, "not coordinates"),
        ("degrees.bin", degrees().tobytes(), "within x 8.[34].* may be degrees"),
        ("millimetres.bin", (ROWS * np.float32(1000)).tobytes(), "or millimetres"),
        ("tracks.csv", b"x,y", "is not a LiDAR sweep"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_bad_files_get_their_cause(write, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_sweep(write(name, content))


@pytest.mark.parametrize("point_format", [3, 6, 8, 10])
def test_a_laz_of_several_chunks_is_read_whole(tmp_path, point_format):
    cloud = laspy.create(point_format=point_format)
    cloud.add_extra_dim(laspy.ExtraBytesParams("ring", "u2"))
    cloud.x, cloud.y, cloud.z = np.tile(XYZ, (2600, 1)).T
    cloud.write(tmp_path / "a.laz")
    np.testing.assert_allclose(read_sweep(tmp_path / "a.laz").xyz[51_980:], XYZ, atol=0.01)


def test_placeholders_are_no_returns(write):
    rows = np.tile(ROWS, (5, 1))
    rows[0, 2], rows[1, 3], rows[2, 3] = -9999, np.finfo("f4").max, 2**32
    assert (
        len(read_sweep(write("a.feather", arrow(**dict(zip("xyzi", rows.T, strict=True))))).xyz)
        == 97
    )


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
    for name in ("a/.9.bin", "a/9.geojson", "run/weights.bin"):
        write(name)
    write("run/progress.json", b'{"format_version": 1, "step": 2}')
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
import hrnet_maps.recordings, hrnet_maps.mapping.joining, hrnet_maps.mapping.accumulation
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
