"""What a release wrote opens in every later one, and what a later one writes is refused.

The samples are made up or simulated, with the sweeps thinned. Never write them again: a change of
format needs a new version, and a new folder of samples beside this one.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from drivecore import configs, reports, simulated_sets, storage
from drivecore.errors import InputError
from drivecore.formats.lidar.geojson import read_scored_boundaries, require_replaceable
from drivecore.formats.lidar.poses import read_poses
from drivecore.formats.tracks import native
from hrnet_maps import evaluation as tracing
from hrnet_maps.recordings import find_recordings
from hrnet_maps.simulation.files import SweepSet, setting_of, write_sweeps
from rotr_tf import evaluation as forecasting
from rotr_tf.ablation import table
from rotr_tf.datasets.catalogue import catalogue
from rotr_tf.datasets.store import MANIFEST, open_store
from rotr_tf.predictions import read_predictions
from rotr_tf.simulation.config import SimulationConfig

V1 = Path(__file__).parent / "v1" / "data"
TRAFFIC = SimulationConfig(scenes=1, duration_s=5.0, kinds=("fork",), max_rate_hz=2.0)


def read_ablation(path):
    return storage.read_versioned(path, reports.FORMAT_VERSION)


def continue_traffic(record):
    simulated_sets.claim(record.parent, configs.to_dict(TRAFFIC))


def continue_sweeps(record):
    drive = configs.override(SweepSet(2, drive=True), {"setting": setting_of(record.parent)})
    return write_sweeps(drive, record.parent)


def test_scenes_and_their_store():
    scenes, store = native.read_scenes(V1 / "streets.scenes"), open_store(V1 / "store")
    assert [(scene.scene_id, scene.present_s) for scene in scenes] == [
        ("street0", 3.0),
        ("street1", None),
    ]
    assert scenes[0].tracks.ids.tolist() == ["car0", "car1"]
    assert scenes[0].road_map is scenes[1].road_map
    assert (store.files, store.bad_files) == (1, ())
    # An entry's digest covers every array of its scene, and workdirs know their data by it.
    for found in (scenes, store.read_shard(0)):
        assert [catalogue(scene, 0, "").digest for scene in found] == [
            entry.digest for entry in store.entries
        ]


def test_predictions():
    rows = read_predictions(V1 / "rotr/predictions.parquet").to_pylist()
    assert len(rows) == 2 * 2 * 6
    assert sum(row["probability"] for row in rows) == pytest.approx(4)
    first = rows[0]
    assert (first["scene_id"], first["track_id"], first["now_s"]) == ("street0", "car0", 3)
    assert (first["t_s"], len(first["x"]), len(first["y"])) == ([1, 2, 3, 4, 5], 5, 5)


@pytest.mark.parametrize(
    ("name", "read", "heading"),
    [
        ("rotr", forecasting.Report.read, "2 scenes, scored to 5 s"),
        ("hrnet", tracing.Report.read, "2 sweeps with"),
    ],
)
def test_metrics_lose_nothing(tmp_path, name, read, heading):
    report = read(V1 / name / "metrics.json")
    assert report.markdown().startswith(heading)
    report.save(tmp_path)
    stored, again = (json.loads((at / "metrics.json").read_text()) for at in (V1 / name, tmp_path))
    assert configs.flatten(stored).items() <= configs.flatten(again).items()


def test_ablation():
    lines = table.markdown(read_ablation(V1 / "rotr/ablation.json")).splitlines()
    assert lines[-1].startswith("| gaussian") and "± 0.00" in lines[-1]


def test_traced_boundaries():
    lines, confidences = read_scored_boundaries(V1 / "hrnet/traced.geojson")
    assert lines[1].tolist() == [[0, -1.75], [20.5, -1.75], [48, -0.75]]
    assert confidences.tolist() == [0.9, 0.25]
    require_replaceable(V1 / "hrnet/traced.geojson")  # Its checksum still says that it is ours.


def test_simulated_folders_are_read_and_continued(tmp_path):
    copy = shutil.copytree(V1, tmp_path / "v1")
    continue_traffic(copy / "traffic" / simulated_sets.RECORD)
    (scene,) = native.read_scenes(copy / "traffic/000000.scenes")
    assert len(scene.tracks) and len(scene.road_map)

    paths = continue_sweeps(copy / "sweeps" / simulated_sets.RECORD)
    labelled = [recording.read() for recording in find_recordings(copy / "sweeps")]
    assert [len(sweep.xyz) for sweep, _ in labelled] == [199, 197]
    assert all(boundaries for _, boundaries in labelled)
    assert np.linalg.norm(np.diff(read_poses(paths)[:, :3, 3], axis=0)) > 0.1


READERS = {
    "streets.scenes": native.read_scenes,
    f"store/{MANIFEST}": lambda path: open_store(path.parent),
    "rotr/predictions.parquet": read_predictions,
    "rotr/metrics.json": forecasting.Report.read,
    "rotr/ablation.json": read_ablation,
    "hrnet/metrics.json": tracing.Report.read,
    "hrnet/traced.geojson": read_scored_boundaries,
    f"traffic/{simulated_sets.RECORD}": continue_traffic,
    f"sweeps/{simulated_sets.RECORD}": continue_sweeps,
}


@pytest.mark.parametrize("name", READERS)
def test_a_later_version_is_refused(tmp_path, name):
    path = shutil.copytree(V1, tmp_path / "v1") / name
    if path.suffix.endswith("json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    else:
        pq.write_table(pq.read_table(path).replace_schema_metadata({"format_version": "99"}), path)
    with pytest.raises(InputError, match=r"version 99.*upgrade") as refusal:
        READERS[name](path)
    assert refusal.value.path == str(path)
