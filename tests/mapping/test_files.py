import json
from xml.etree import ElementTree

import numpy as np
import pytest

from drivecore.errors import InputError
from drivecore.formats.lidar.geojson import read_labels
from drivecore.formats.maps import lanelet2_writer, projections
from drivecore.formats.maps.map_formats import read_map
from drivecore.roadmap import Element
from hrnet_maps.mapping.backdrop import Backdrop
from hrnet_maps.mapping.drives import FolderDrive
from hrnet_maps.mapping.files import MapFiles
from hrnet_maps.mapping.mapper import lane_map
from tests.formats.samples import read_one, shapes
from tests.mapping.roads import line, straight

KINDS = {5.4: "solid", 1.8: "double", -1.8: "road_edge"}


@pytest.fixture(autouse=True)
def without_pictures(monkeypatch):
    monkeypatch.setattr("drivecore.images.save_png", lambda *_: None)


def write(folder, origin=(0, 0, 0), crs="", edges=False, drive="a --> <b>\x01"):
    lines = [line(straight(y, stop=60, z=2) + origin, kind) for y, kind in KINDS.items()]
    files = MapFiles(folder / "map", FolderDrive([folder / drive / "0.bin"] * 2), crs, edges)
    files.write(lane_map(lines, straight(0, stop=60, z=2) + origin), Backdrop())
    root = ElementTree.parse(folder / "map.osm").getroot()
    nodes = [
        {**node.attrib, **{tag.get("k"): tag.get("v") for tag in node}}
        for node in root.iter("node")
    ]
    table = np.array(
        [[node[k] for k in ("lon", "lat", "local_x", "local_y", "ele")] for node in nodes], float
    )
    return json.loads((folder / "map.geojson").read_text()), root, table


@pytest.mark.parametrize("origin", [(-30, 0, 0), (456_000, 5_430_000, 0)])
def test_a_local_map_keeps_its_metres_says_so_and_is_read_back(tmp_path, origin):
    collection, root, nodes = write(tmp_path, origin)
    assert (
        "not degrees" in collection["note"] and "metre" in collection["crs"]["properties"]["name"]
    )
    assert collection["drive"].endswith("a --> <b>")
    assert root.find("MetaInfo").get("drive") == collection["drive"]
    assert [(one["id"], one["properties"]["type"]) for one in collection["features"]] == [
        (1, "solid"),
        (2, "double"),
    ]
    np.testing.assert_allclose(
        collection["features"][0]["geometry"]["coordinates"][0], np.add(origin, (0, 5.4, 2))
    )
    assert np.abs(nodes[:, :2]).max() < 0.01 and (nodes[:, 4] == 2).all()
    shift = nodes[:, 2:4] - projections.utm_about(0, 0).from_degrees(nodes[:, :2])
    np.testing.assert_allclose(shift - np.round(origin[:2], -3), 0, atol=1e-3)
    ids = [element.get("id") for element in root if element.tag != "MetaInfo"]
    assert len(set(ids)) == len(ids)

    centres = [
        np.subtract(one, origin[:2])
        for one in shapes(read_map(tmp_path / "map.osm").road_map, Element.LANE)
    ]
    assert {(one[0, 1].round(2), one[-1, 0] > one[0, 0]) for one in centres} == {
        (0, True),
        (3.6, False),
        (3.6, True),  # Its direction was inferred.
    }


def test_a_map_in_wgs84_lands_where_the_poses_are(tmp_path):
    collection, _, nodes = write(tmp_path, (500_000, 0, 0), "EPSG:32632", edges=True)
    assert "crs" not in collection
    (edge,) = read_labels(tmp_path / "map.geojson", "wgs84").edges
    per_m = 1 / 0.9996 / np.array([111_319.5, 110_574.3])  # Degrees, at the equator.
    np.testing.assert_allclose(edge[-1], per_m * (60, -1.8) + (9, 0), atol=1e-8)
    np.testing.assert_allclose(
        nodes[:, :2], per_m * (nodes[:, 2:4] - (500_000, 0)) + (9, 0), atol=1e-8
    )


def test_a_map_is_replaced_unless_it_was_edited(tmp_path):
    write(tmp_path), write(tmp_path)
    path = tmp_path / "map.osm"
    path.write_text(edited := path.read_text().replace("solid_solid", "dashed"))
    with pytest.raises(InputError, match=r"map\.osm: .* has been edited"):
        write(tmp_path)
    assert path.read_text() == edited


def test_traffic_on_other_roads_does_not_unseat_a_drives_map(tmp_path):
    lines = [line(straight(y, stop=60)) for y in (-1.8, 1.8, 40)]
    lanelet2_writer.write(tmp_path / "map.osm", lane_map(lines, straight(0, stop=60)), "a", None)
    rows = [f"{y},{100 * n},car,{n},{y}" for y in (0, 20, 24, 28) for n in range(20, 40)]
    (tmp_path / "a.csv").write_text("\n".join(["track_id,timestamp_ms,agent_type,x,y", *rows, ""]))
    assert len(read_one(tmp_path / "a.csv", map=tmp_path / "map.osm").road_map)
