import gzip
import struct

import numpy as np
import pytest

from drivecore.errors import InputError
from drivecore.formats.common.tfrecord import masked_crc, records
from drivecore.formats.sources import find_sources
from drivecore.roadmap import Element, Light
from drivecore.scene import AgentClass
from tests.formats.samples import read_one, refusal, shapes, tfrecord, waymo_scenario, write


def written(folder, *scenarios):
    payloads = [scenario.SerializeToString() for scenario in scenarios]
    return tfrecord(folder / "training.tfrecord-00000-of-01000", *payloads)


def test_reads_a_record_that_tensorflow_wrote(tmp_path):
    path = write(tmp_path / "r", bytes.fromhex("040000000000000042455204726f6164e26477b7"))
    assert list(records(path)) == [b"road"]


@pytest.mark.parametrize("junk", [-1, 1e9, np.nan])
def test_invalid_states_leave_no_trace(tmp_path, junk):
    scene = read_one(written(tmp_path, waymo_scenario(junk=junk)))
    tracks = scene.tracks
    assert (scene.scene_id, scene.present_s) == ("w1", 0.1)
    assert tracks.ids.tolist() == ["30", "4"]
    assert tracks.classes.tolist() == [AgentClass.VEHICLE, AgentClass.CYCLIST]
    assert tracks.marked.tolist() == [False, True]
    assert tracks.xy.tolist() == [[x, 0] for x in (1, 2, 6, 7, 8)] * 2
    assert tracks.size_m.tolist() == [[4, 2]] * 2
    np.testing.assert_allclose(tracks.time_s, [0, 0.1, 0.5, 0.6, 0.7] * 2)
    np.testing.assert_allclose(tracks.heading_rad, 7.77 - 2 * np.pi, rtol=1e-6)


def test_map_and_lights(tmp_path):
    scene = read_one(written(tmp_path, waymo_scenario()))
    assert shapes(scene.road_map, Element.LANE) == []
    assert shapes(scene.road_map, Element.CONNECTION) == [[[0, 0], [20, 0]]]
    assert shapes(scene.road_map, Element.YELLOW_LINE) == [[[0, 2], [20, 2]]]
    assert shapes(scene.road_map, Element.STOP_LINE) == [[[0, -1.85], [0, 1.85]]]
    (road,) = shapes(scene.road_map, Element.ROAD)
    assert sorted(road) == [[0, -1.85], [0, 1.85], [20, -1.85], [20, 1.85]]
    (lane,) = np.flatnonzero(scene.road_map.kinds == Element.CONNECTION)
    assert [scene.signals.at(t) for t in (0.15, 0.25, 0.45)] == [
        {lane: state} for state in (Light.PROHIBITED, Light.PERMITTED, Light.UNKNOWN)
    ]


def test_records_stream_up_to_the_damage(tmp_path):
    path = written(tmp_path, waymo_scenario("a"), waymo_scenario("b"))
    scenes = find_sources(write(path, path.read_bytes()[:-9]))[0].read()
    assert next(scenes).scene_id == "a"
    with pytest.raises(InputError, match="cut short"):
        next(scenes)


def test_bad_containers_get_their_cause(tmp_path):
    path = written(tmp_path, waymo_scenario())
    whole, huge = path.read_bytes(), struct.pack("<Q", 1 << 60)
    for content, cause in [
        (whole[:99] + bytes([whole[99] ^ 1]) + whole[100:], "checksum"),
        (gzip.compress(whole), "compressed"),
        (huge + struct.pack("<I", masked_crc(huge)), "over the limit"),
    ]:
        assert cause in refusal(write(path, content)).cause


def test_the_tf_example_form_is_refused_by_name(tmp_path):
    example = b"\n\x15\n\x13\n\x0fstate/current/x\x12\x00"
    assert "is a tf.Example" in refusal(tfrecord(tmp_path / "a.tfrecord", example)).cause
