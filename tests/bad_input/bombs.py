"""Writers of files that ask for far more memory or time than their size suggests."""

import gzip
import io
import json
import struct

import laspy
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from drivecore.formats.tracks import native
from tests.bad_input import parsers
from tests.formats import bend, samples
from tests.formats.samples import write
from tests.lidar import clouds
from tests.made_up import street

HEADER = "track_id,timestamp_ms,x,y\n"


def one_long_id_among_many(root):
    rows = "".join(f"{n},0,0,0\n" for n in range(100_000))
    return write(root / "a.csv", f"{HEADER}{'a' * 500_000},0,0,0\n{rows}")


def endless_line(root):
    return write(root / "a.csv", HEADER + "1," * 50_000_000)


def too_many_lines(root):
    return write(root / "a.csv", HEADER + "1,0,0,0\n" * 20_000_001)


def packed_copies(path, start, piece, count):
    """Gzip files may be joined, so one packed piece can stand for gigabytes."""
    return write(path, gzip.compress(start.encode()) + gzip.compress(piece.encode()) * count)


def packed_lines(root):
    return packed_copies(root / "a.csv.gz", HEADER, "1,0,0,0\n" * 1_000_000, 1000)


def packed_line(root):
    return packed_copies(root / "a.txt.gz", HEADER.replace(",", " "), "1 " * 5_000_000, 1000)


def packed_fcd(root):
    return packed_copies(root / "a.xml.gz", "<fcd-export>", " " * 10_000_000, 1000)


def parquet_text_as_numbers(root):
    cells = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["1" * 1_000_000])
    rows = pa.table({"time_s": np.arange(100_000), "x": cells, "y": np.zeros(100_000)})
    options = {"store_schema": False, "write_statistics": False, "write_batch_size": 10**6}
    pq.write_table(rows, root / "a.parquet", **options)
    return root / "a.parquet"


def parquet_rows(root):
    rows = pq.read_table(path := samples.argoverse2(root)).take(np.zeros(1_000_000, int))
    with pq.ParquetWriter(path, rows.schema) as writer:
        for _ in range(15):
            writer.write_table(rows)
    return path


def parquet_text(root):
    rows = pq.read_table(path := samples.argoverse2(root)).take(np.zeros(100_000, int))
    ids = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int32), ["a" * 1_000_000])
    rows = rows.drop(["track_id"]).append_column("track_id", ids)
    pq.write_table(rows, path, store_schema=False, write_statistics=False, write_batch_size=10**6)
    return path


def scenes_values(root):
    native.write_scenes(path := root / "a.scenes", [street()])
    rows, count = pq.read_table(path), 13_000_000
    zeros = pa.LargeListArray.from_arrays([0, count], np.zeros(count, np.uint8))
    rows = rows.drop(["tracks_xy"]).append_column("tracks_xy", zeros)
    with pq.ParquetWriter(path, rows.schema) as writer:
        for _ in range(10):
            writer.write_table(rows)
    return path


def xml_entities(root):
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    text = f'<!DOCTYPE commonRoad [<!ENTITY e0 "ha">{levels}]><commonRoad>&e10;</commonRoad>'
    return write(root / "a.xml", text)


def xml_default_attribute(root):
    declared = f'<!DOCTYPE commonRoad [<!ATTLIST a b CDATA "{"c" * 1_000_000}">]>'
    return write(root / "a.xml", f"{declared}<commonRoad>{'<a/>' * 100_000}</commonRoad>")


def xml_namespace(root):
    tags = "".join(f"<a{n}/>" for n in range(100_000))
    return write(root / "a.xml", f'<commonRoad xmlns="{"c" * 1_000_000}">{tags}</commonRoad>')


def xml_depth(root):
    return write(root / "a.xml", "<commonRoad>" + "<a>" * 5_900_000)


def json_lists(root):
    path = samples.argoverse2(root)
    write(root / "log_map_archive_abc.json", "[" + "[[]]," * 19_000_000 + "0]")
    return path


def one_way_in_every_lanelet(root):
    path, side = samples.interaction(root), [(x, x % 2) for x in range(20_000)]
    text = samples.osm([(side, side, {})])
    start, end = text.index("<relation"), text.index("</osm>")
    write(root / "maps/Site.osm", text[:start] + text[start:end] * 20_000 + "</osm>")
    return path


def lanes_on_one_another(root):
    path = samples.interaction(root)
    write(root / "maps/Site.osm", samples.osm([samples.EASTWARDS] * 10_000))
    return path


def waymo_states(root):
    states = b"\x1a\x00" * (2**23 - 1)
    track = b"\x12\xfe\xff\xff\x07" + states
    return samples.tfrecord(
        root / "w.tfrecord", samples.waymo_scenario().SerializeToString() + track
    )


def feather_zeros(root):
    zeros = pa.array(np.zeros(100_000_000))
    batch = pa.record_batch(dict.fromkeys(("x", "y", "z", "intensity", "a", "b"), zeros))
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_file(root / "a.feather", batch.schema, options=options) as writer:
        writer.write_batch(batch)
    return root / "a.feather"


def laz_wide_points(root):
    cloud, file = laspy.create(point_format=3), io.BytesIO()
    cloud.add_extra_dims([laspy.ExtraBytesParams(f"e{n}", "3f8") for n in range(200)])
    cloud.x = cloud.y = cloud.z = np.ones(3)
    cloud.write(file, do_compress=True)
    content = bytearray(file.getvalue())
    struct.pack_into("<I", content, 107, 9_000_000)  # The number of points.
    return write(root / "a.laz", bytes(content))


def laz_layer_size(root):
    content = bytearray(clouds.las(compressed=True))
    (start,) = struct.unpack_from("<I", content, 96)
    struct.pack_into("<I", content, start + 8 + 30 + 4, 0xFFFFFFFF)  # After the first point.
    return write(root / "a.laz", bytes(content))


def ply_wide_rows(root):
    header = clouds.ply("ascii").partition(b"end_header\n")[0].replace(b"x 20", b"x 9000000")
    return write(root / "a.ply", header + b"end_header\n7\n" + (b"0 " * 40_000 + b"\n") * 1000)


def ply_empty_elements(root):
    elements = b"element a 9999999\n" * 5000
    return write(root / "a.ply", b"ply\nformat ascii 1.0\n" + elements + b"end_header\n")


def zigzag_label(root):
    (path,), _ = parsers.labels(root)
    labels = json.loads(path.read_text())
    labels["features"][0]["geometry"]["coordinates"] = [[0, 0], [9, 0]] * 1_000_000
    return write(path, json.dumps(labels)).with_suffix(".bin")


def packed_map(root):
    return write(root / "a.osm.gz", gzip.compress(b" " * 10**8) * 50)


def opendrive_length(root):
    path = bend.opendrive(root)
    return write(path, path.read_text().replace('length="150"', 'length="1e11"'))


def openstreetmap_lanes(root):
    arms = ([[-99, 0], [0, 0], [99, 0]], [[0, -99], [0, 0], [0, 99]])
    tags = {"highway": "primary", "lanes": 2_000_000_000}
    return bend.streets(root, [(bend.degrees(arm), tags) for arm in arms])


def markings_on_one_another(root):
    text = samples.osm([samples.EASTWARDS] * 9000)
    return write(root / "a.osm", text.replace("line_thin", "zebra"))


MAPS = [packed_map, opendrive_length, openstreetmap_lanes, markings_on_one_another]
TRACKS = [
    *(packed_lines, packed_line, packed_fcd, parquet_text_as_numbers),
    *(one_long_id_among_many, endless_line, too_many_lines, parquet_rows, parquet_text),
    *(scenes_values, xml_entities, xml_default_attribute, xml_namespace, xml_depth, json_lists),
    *(one_way_in_every_lanelet, lanes_on_one_another, waymo_states),
]
SWEEPS = [
    feather_zeros,
    laz_wide_points,
    laz_layer_size,
    ply_wide_rows,
    ply_empty_elements,
    zigzag_label,
]
