"""Workdirs as version 1 wrote them. They must open, predict the same, and resume in any release."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hrnet_maps.config
import hrnet_maps.training
import rotr_tf.config
import rotr_tf.training
from drivecore import configs
from drivecore.errors import InputError
from drivecore.formats.tracks import native
from drivecore.training.workdir import Workdir
from hrnet_maps.tracer import Tracer
from rotr_tf.predictor import Predictor

STORED = Path(__file__).parent / "v1/workdirs"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def extended(kind, workdir):
    stored = configs.from_dict(kind, Workdir(workdir).read_config()["config"])
    return configs.override(stored, {"train.steps": 3})


def test_a_forecasters_workdir_predicts_the_same_and_resumes(tmp_path):
    workdir, data = shutil.copytree(STORED / "rotr", tmp_path / "run"), STORED / "streets.scenes"
    forecasts = Predictor.load(workdir).predict(native.read_scenes(data)[0], 3.0)
    np.testing.assert_allclose(forecasts.xy[0, 0], EXPECTED["rotr"], atol=1e-3)
    assert len(Predictor.runs.trained_on(workdir)) == 2
    config = extended(rotr_tf.config.RunConfig, workdir)
    assert rotr_tf.training.train(workdir, config, data, data).resumed_from == 2


def test_a_tracers_workdir_predicts_the_same_and_resumes(tmp_path):
    workdir = shutil.copytree(STORED / "hrnet", tmp_path / "run")
    network = Tracer.load(workdir, "tensorflow").model
    image = np.zeros((1, *network.config.image.shape), np.float32)
    image[:, :, 40] = 1
    np.testing.assert_allclose(network(image)["y_m"][0], EXPECTED["hrnet"], atol=1e-3)
    assert Tracer.runs.trained_on(workdir) == frozenset()
    config = extended(hrnet_maps.config.RunConfig, workdir)
    assert hrnet_maps.training.train(workdir, config).resumed_from == 2


def test_a_later_version_is_refused(tmp_path):
    workdir = shutil.copytree(STORED / "rotr", tmp_path / "run")
    content = json.loads((workdir / "config.json").read_text())
    (workdir / "config.json").write_text(json.dumps(content | {"format_version": 2}))
    with pytest.raises(InputError, match="upgrade rotr-tf"):
        Predictor.load(workdir)
