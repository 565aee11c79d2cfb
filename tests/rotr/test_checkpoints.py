"""The paper's forecasters that come with the repository."""

from pathlib import Path

import numpy as np
import pytest

import rotr_tf
from drivecore import configs
from rotr_tf.config import PRESETS
from tests.made_up import street

CHECKPOINTS = Path(__file__).parents[2] / "checkpoints"


@pytest.mark.parametrize("head", ["gaussian", "gmm_cvae", "grid"])
def test_a_checkpoint_is_paper_small_and_follows_steady_traffic(head):
    predictor, scene = rotr_tf.load(CHECKPOINTS / f"rotr-{head}"), street()
    as_trained = {"kind": head, "posterior_reads": "future"}
    assert predictor.config == configs.override(PRESETS["paper_small"], as_trained).model
    paths = predictor.predict(scene, 3.0).xy[:, 0]
    expected = rotr_tf.load().predict(scene, 3.0).xy[:, 0]
    travelled = np.linalg.norm(expected[:, 2] - expected[:, 0], axis=-1).mean()
    assert np.linalg.norm(paths[:, 2] - expected[:, 2], axis=-1).mean() < travelled / 2
