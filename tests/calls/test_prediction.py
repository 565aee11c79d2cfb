"""The top-level calls give what the commands give, and do without TensorFlow."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.csv
import pytest

import hrnet_maps
import rotr_tf
from drivecore.errors import InputError, PartlyDone, UserError
from drivecore.formats.lidar.geojson import read_boundaries
from drivecore.training import runtime
from drivecore.training.models import save_model
from hrnet_maps.datasets.labelled import unseen_sweeps
from rotr_tf import bundled
from rotr_tf.predictions import read_predictions
from tests import made_up
from tests.commands.manual import ROOT, run_command
from tests.hrnet.made_up import painted_road, write_sweep

SLOW_TO_IMPORT = {"tensorflow", "keras", "matplotlib", "pandas", "pyproj", "shapely", "skimage"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "tracks.csv").write_text(made_up.csv_text(made_up.street()))
    write_sweep(folder / "road.bin", painted_road()[0])
    return folder


def test_a_table_gives_the_forecasts_of_the_command(files, tmp_path):
    run_command(
        "rotr",
        "predict",
        f"--data={files / 'tracks.csv'}",
        f"--out={tmp_path}",
        "--now_s=3,4",
        "--pictures=0",
    )
    written = read_predictions(tmp_path / "predictions.parquet")
    assert rotr_tf.predict(files / "tracks.csv", now_s="3,4").equals(written)
    table = pyarrow.csv.read_csv(files / "tracks.csv")
    for data in (table, table.to_pandas(), rotr_tf.read_scenes(files / "tracks.csv")[0]):
        found = rotr_tf.predict(data, now_s=np.arange(3, 5), targets="vehicle")
        assert found.drop_columns("scene_id").equals(written.drop_columns("scene_id"))


def test_points_give_the_lines_of_the_command(files, tmp_path):
    run_command(
        "hrnet", "predict", f"--data={files / 'road.bin'}", f"--out={tmp_path}", "--pictures=0"
    )
    written = read_boundaries(tmp_path / "road.geojson")
    points = np.fromfile(files / "road.bin", np.float32).reshape(-1, 4)
    turned = points[:, [1, 0, 2, 3]] * [-1, 1, 1, 1]
    for tracing in (
        hrnet_maps.predict(np.vstack([points, np.full((1, 4), np.nan)])),
        hrnet_maps.predict(turned, forward="y"),
        hrnet_maps.predict(files / "road.bin"),
        hrnet_maps.predict(hrnet_maps.read_sweeps(files)[0]),
        hrnet_maps.predict(files)[0],
    ):
        assert len(tracing.boundaries) == len(written) == 2
        np.testing.assert_allclose(np.vstack(tracing.boundaries), np.vstack(written), atol=1e-3)


def test_a_small_job_imports_nothing_that_it_does_not_need(files):
    script = (
        "import json, sys, rotr_tf, hrnet_maps\n"
        "assert 'numpy' not in sys.modules\n"
        "rotr_tf.predict('tracks.csv'), hrnet_maps.predict('road.bin')\n"
        "print(json.dumps([name for name, module in sys.modules.items() if module]))"
    )
    modules = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=files))
    assert not SLOW_TO_IMPORT & set(modules)


def test_the_bundled_forecaster_agrees_with_tensorflow():
    """Fails if the network or its weights changed, and `make generated` was not run."""
    light, full = rotr_tf.load("bundled"), rotr_tf.load(runtime="tensorflow")
    assert (light.runtime, full.runtime) == ("litert", "tensorflow")
    assert (runtime.conversions_of(light.runs) / light.conversion_name()).exists()
    for scene in rotr_tf.read_scenes(bundled.TRAFFIC / "val" / "000000.scenes")[:5]:
        ours, theirs = light.predict(scene, 10.0), full.predict(scene, 10.0)
        np.testing.assert_allclose(ours.xy, theirs.xy, atol=1e-3, rtol=0)
        np.testing.assert_allclose(ours.probability, theirs.probability, atol=1e-4)


def test_the_bundled_tracer_agrees_with_tensorflow():
    light, full = hrnet_maps.load("bundled"), hrnet_maps.load(runtime="tensorflow")
    assert (runtime.conversions_of(light.runs) / light.conversion_name()).exists()
    pairs = [(light.trace(sweep), full.trace(sweep)) for sweep, _ in unseen_sweeps(5)]
    ours, theirs = (
        [line for one in side for line in one.boundaries] for side in zip(*pairs, strict=True)
    )
    assert len(ours) > 5
    np.testing.assert_allclose(np.vstack(ours), np.vstack(theirs), atol=1e-3, rtol=0)


def test_a_workdir_is_converted_once_for_each_set_of_weights(files, tmp_path, monkeypatch):
    monkeypatch.setenv("ROTR_CACHE", str(tmp_path / "cache"))
    workdir = shutil.copytree(ROOT / "tests/stored/v1/workdirs/rotr", tmp_path / "run")
    scene = rotr_tf.read_scenes(files / "tracks.csv")[0]
    first = rotr_tf.load(workdir).predict(scene)
    with monkeypatch.context() as patch:
        patch.setattr(rotr_tf.Predictor, "convert", lambda _: pytest.fail("converted again"))
        assert np.array_equal(rotr_tf.load(workdir).predict(scene).xy, first.xy)

    network = rotr_tf.load(workdir).model
    network.set_weights([weight + 0.05 for weight in network.get_weights()])
    save_model(network, workdir / "model.keras")
    damaged = tmp_path / "cache/litert" / rotr_tf.load(workdir, "tensorflow").conversion_name()
    damaged.write_bytes(b"not a model")
    second = rotr_tf.load(workdir).predict(scene)
    assert np.abs(second.xy - first.xy).max() > 0.1
    np.testing.assert_allclose(second.xy, rotr_tf.Predictor(network).predict(scene).xy, atol=1e-3)


def test_results_carry_ids_and_print_briefly(files):
    scene = rotr_tf.read_scenes(files / "tracks.csv")[0]
    forecasts, tracing = rotr_tf.load().predict(scene), hrnet_maps.predict(files / "road.bin")
    assert forecasts.select([2]).track_ids.tolist() == [scene.tracks.ids[2]]
    sweep = hrnet_maps.read_sweeps(files)[0]
    assert repr(tracing) == "<Tracing of road: 2 boundaries, from y = +1.8, -1.7 m>"
    assert all(len(repr(thing)) < 120 for thing in (forecasts, scene, sweep, rotr_tf.load()))
    assert rotr_tf.__version__ == hrnet_maps.__version__ != ""


def test_a_bad_file_is_raised_with_the_results_of_the_others(files, tmp_path):
    for name in ("tracks.csv", "road.bin"):
        shutil.copy(files / name, tmp_path)
    (tmp_path / "cut.bin").write_bytes(b"abc")
    with pytest.raises(PartlyDone, match=r"cut\.bin: is cut short") as raised:
        hrnet_maps.predict(tmp_path)
    assert [tracing.sweep_id for tracing in raised.value.result] == ["road"]
    (tmp_path / "cut.scenes").write_bytes(b"abc")
    with pytest.raises(PartlyDone, match=r"cut\.scenes") as raised:
        rotr_tf.predict(tmp_path)
    assert raised.value.result.equals(rotr_tf.predict(files / "tracks.csv"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"now": 3}, "unknown option 'now'; try now_s"),
        ({"targets": "tram"}, "tram"),
        ({"every_s": 0}, "every_s"),
        ({"runtime": "onnx"}, "unknown runtime"),
        ({"model": ROOT / "hrnet_maps/data/model"}, "is not a workdir of `rotr train`"),
    ],
)
def test_a_bad_request_is_explained(files, options, message):
    with pytest.raises(UserError, match=message):
        rotr_tf.predict(files / "tracks.csv", **options)


@pytest.mark.parametrize("points", [np.zeros((5, 3)), np.zeros(8), [["a"] * 4]])
def test_an_array_that_is_no_sweep_is_explained(points):
    with pytest.raises(InputError, match="the array of points"):
        hrnet_maps.predict(points)
