"""The run layer treats calls and commands, and both models, alike."""

import json

import keras
import pytest

import hrnet_maps
import hrnet_maps.config
import rotr_tf
import rotr_tf.config
import rotr_tf.training
from drivecore import configs
from drivecore.errors import InputError, UserError
from drivecore.training.models import architecture_digest
from drivecore.training.runs import Runs
from drivecore.training.workdir import Workdir
from hrnet_maps.birdseye import BirdseyeConfig
from hrnet_maps.datasets.labelled import unseen_sweeps
from rotr_tf.inputs import layout
from tests import made_up
from tests.commands.manual import run_command


@pytest.fixture
def fitted(monkeypatch):
    """Collects the configuration of each run, and trains nothing."""
    found = []

    def fit(runs, workdir, config, *rest):
        found.append(config)
        raise UserError("far enough")

    monkeypatch.setattr(Runs, "fit", fit)
    return found


def store_config(folder, config):
    folder.mkdir()
    content = {"format_version": 1, "config": configs.to_dict(config), "data": ""}
    (folder / "config.json").write_text(json.dumps(content))
    return folder


def test_every_way_to_fine_tune_the_bundled_forecaster_is_the_same_run(fitted, streets, tmp_path):
    with pytest.raises(SystemExit, match="far enough"):
        run_command(
            "rotr", "train", f"--workdir={tmp_path}", f"--data={streets}", "--init_from=bundled"
        )
    with pytest.raises(UserError, match="far enough"):
        rotr_tf.train(tmp_path, streets, init_from="bundled")
    with pytest.raises(UserError, match="far enough"):
        rotr_tf.training.train(tmp_path, data=streets, init_from=rotr_tf.bundled.MODEL)
    source = rotr_tf.config.RUNS.stored_config("bundled")
    assert fitted == [fitted[0]] * 3
    assert fitted[0].data.mirror == 0 < source.data.mirror
    assert fitted[0].model.head == source.model.head
    assert fitted[0].train.learning_rate == source.train.learning_rate / 4


@pytest.mark.parametrize(
    ("runs", "own"),
    [
        (rotr_tf.config.RUNS, {"targets": ["pedestrian"]}),
        (hrnet_maps.config.RUNS, {"mirror": 0.25}),
    ],
)
def test_fine_tuning_keeps_the_optimiser_and_the_data_settings(runs, own, tmp_path):
    source = runs.configure(changes={"optimizer": "adamw", "strategy": "tpu", **own})
    config = runs.configure(init_from=store_config(tmp_path / "source", source))
    assert config.model == source.model
    assert all(getattr(config.data, name) == getattr(source.data, name) for name in own)
    assert (config.train.optimizer, config.train.strategy) == ("adamw", "auto")


def own_encoder(activation="relu"):
    frames = keras.Input((1, 32, 32, len(layout.CHANNEL_NAMES["lanes"])))
    flat = keras.layers.Flatten()(keras.layers.AveragePooling3D((1, 8, 8))(frames))
    return keras.Model(frames, keras.layers.Dense(4, activation)(flat))


def test_an_encoder_is_known_by_its_structure_and_not_by_its_names():
    assert architecture_digest(own_encoder()) == architecture_digest(own_encoder())
    assert architecture_digest(own_encoder()) != architecture_digest(own_encoder("tanh"))


def test_a_run_resumes_only_with_its_own_encoder_and_knows_its_scenes(streets, tmp_path):
    def train(encoder):
        preset = made_up.tiny("raster")
        return rotr_tf.train(tmp_path, streets, preset=preset, steps=1, encoder=encoder)

    train(own_encoder())
    assert train(own_encoder()).resumed_from == 1
    for other in (own_encoder("tanh"), None):
        with pytest.raises(InputError, match="holds another run: encoder was"):
            train(other)
    report = rotr_tf.evaluate(streets, tmp_path)
    assert 0 < report.scenes_in_training < report.scenes
    assert "were in the training set" in repr(report)


def test_a_field_that_a_stored_run_lacks_counts_as_its_default(tmp_path):
    workdir = Workdir(tmp_path)
    with workdir.claimed({"train": {"steps": 1}}, "data"):
        workdir.model.write_bytes(b"")
    changed = {"train": {"steps": 1}, "new": True}
    with (
        pytest.raises(InputError, match="new was False and is now True"),
        workdir.claimed(changed, "data", {"new": False}),
    ):
        pass


def test_a_view_beyond_the_simulators_is_refused(tmp_path):
    run_command("hrnet", "simulate", f"--out={tmp_path / 'sweeps'}", "--sweeps=1")
    for data in (None, tmp_path / "sweeps"):
        with pytest.raises(UserError, match=r"end 48 m ahead.*ahead_m=96"):
            hrnet_maps.train(tmp_path / "run", data, set={"ahead_m": 96})
    assert not (tmp_path / "run").exists()


def test_simulated_labels_end_with_a_shorter_view():
    sweeps = unseen_sweeps(3, view=BirdseyeConfig(ahead_m=24.0))
    assert max(line[:, 0].max() for _, lines in sweeps for line in lines) == pytest.approx(24)
