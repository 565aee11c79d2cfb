"""One cloud of 20 points, in every format."""

import io
import struct

import laspy
import numpy as np
import pyarrow as pa
from pyarrow import feather
from pypcd4 import Encoding, PointCloud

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
