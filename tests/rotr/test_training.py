import json
import shutil

import keras
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from drivecore import storage
from drivecore.errors import InputError, UserError
from drivecore.formats.tracks import native
from drivecore.roadmap import Element, RoadMap
from drivecore.scene import Scene
from drivecore.training.workdir import Workdir
from rotr_tf.evaluation import evaluate
from rotr_tf.predictor import Predictor
from rotr_tf.training import train
from tests.made_up import TIME_S, csv_text, straight, street, tiny, tracks_of, until


def state(workdir):
    return Workdir(workdir).load_checkpoint()[1]


@pytest.fixture(scope="module")
def ten_steps(tmp_path_factory, streets):
    workdir = tmp_path_factory.mktemp("run")
    train(workdir, tiny(steps=10, checkpoint_every=5, validate_every=5), streets)
    return workdir


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, streets, ten_steps):
    """Guards against optimiser state lost on resuming."""
    train(tmp_path, tiny(steps=5, validate_every=5), streets)
    train(tmp_path, tiny(steps=10, validate_every=5, checkpoint_every=3), streets)
    progress = json.loads((tmp_path / "progress.json").read_text())
    assert (progress["step"], progress["resumed_from"]) == (10, 5)
    resumed = state(tmp_path)
    assert any(name.startswith("optimizer") for name in resumed)
    for name, value in state(ten_steps).items():
        np.testing.assert_array_equal(resumed[name], value, name)


def test_contradictions_are_refused(tmp_path, streets, ten_steps):
    native.write_scenes(tmp_path / "other.scenes", [street(20), street(21)])
    same = {"steps": 10, "validate_every": 5}
    with pytest.raises(InputError, match=r"train\.seed was 0 and is now 1.*--init_from"):
        train(ten_steps, tiny(seed=1, **same), streets)
    with pytest.raises(InputError, match="data has changed"):
        train(ten_steps, tiny(**same), tmp_path / "other.scenes")
    with pytest.raises(InputError, match="init_from was None"):
        train(ten_steps, tiny(**same), streets, init_from=ten_steps)
    shared = shutil.copytree(ten_steps, tmp_path / "shared", ignore=lambda *_: ["checkpoints"])
    with pytest.raises(InputError, match="holds another run"):
        train(shared, tiny(kind="grid"), streets)
    with storage.sole_writer(ten_steps), pytest.raises(InputError, match="another run is writing"):
        train(ten_steps, tiny(**same), streets)


def tags_of(workdir):
    files = (workdir / "tensorboard").iterdir()
    events = [event for path in files for event in EventFileLoader(str(path)).Load()]
    return {value.tag for event in events for value in event.summary.value}


def test_tensorboard_gets_scalars_pictures_and_settings(ten_steps):
    assert tags_of(ten_steps) >= {
        *("train/loss", "train/learning_rate", "train/examples_per_second"),
        *("val_top1_l2_5s/model", "val_top1_l2_5s/constant_velocity", "val_best5_l2_5s/fan"),
        *("forecasts/0", "_hparams_/session_start_info"),
    }


def test_evaluation_counts_cases_and_admits_training_scenes(streets, ten_steps):
    report = evaluate(Predictor.load(ten_steps), streets)
    assert report.groups["moving"].cases == 8 * 6 * 3
    assert set(report.groups["moving"].scores) == {"model", "constant velocity", "fan"}
    assert "6 of these scenes were in the training set" in report.markdown()


def test_an_own_encoder_is_trained_saved_and_fine_tuned(tmp_path, streets):
    encoder = keras.Sequential(
        [keras.layers.GlobalMaxPooling3D(), keras.layers.Dense(8, name="my")]
    )
    train(tmp_path / "a", tiny(), streets, encoder=encoder)
    train(tmp_path / "b", tiny(horizon_s=3, steps=1), streets, init_from=tmp_path / "a")
    first, second = (Predictor.load(tmp_path / run).model.encoder.get_layer("my") for run in "ab")
    assert np.abs(first.bias.numpy()).max() > 0
    assert "input_channels" in tags_of(tmp_path / "a")
    np.testing.assert_allclose(first.kernel.numpy(), second.kernel.numpy(), atol=0.01)


def test_fine_tuning_validates_on_tracks_that_end_before_the_horizon(tmp_path, ten_steps):
    scene, config = until(street(), 3.0), tiny(steps=1, val_score="balanced")
    assert train(tmp_path / "short", config, scene, init_from=ten_steps).start_score > 0
    with pytest.raises(UserError, match="no track to validate on"):
        train(tmp_path / "none", config, scene, until(scene, 0.5), init_from=ten_steps)


def test_too_many_bad_files_stop_training(tmp_path):
    (tmp_path / "good.csv").write_text(csv_text(street()))
    (tmp_path / "bad.csv").write_text("track_id,timestamp_ms,agent_type,x,y\n1,0,car,oops")
    with pytest.raises(InputError, match=r"bad\.csv"):
        train(tmp_path / "run", tiny(), tmp_path)


def test_cars_exactly_at_rest_keep_training_finite(tmp_path):
    """Guards against a loss that turns NaN or infinite."""
    paths = {str(car): straight([9 * car, 0], [0, 0]) for car in range(8)}
    native.write_scenes(tmp_path / "a.scenes", [Scene("s", tracks_of(paths))])
    train(tmp_path / "run", tiny(steps=300, learning_rate=0.02), tmp_path / "a.scenes")
    forecasts = Predictor.load(tmp_path / "run").predict(Scene("s", tracks_of(paths)), 3.0)
    assert np.abs(forecasts.xy[..., 1]).max() < 0.1
    assert 0.03**2 <= forecasts.covariance[..., 1, 1].min() < 0.2**2


# In so short a run, the distances' gradient would drown that of the odds.
_TELLS_EXITS_APART = {"code": 96, "blocks": 2, "head.width": 64, "learning_rate": 0.007}
_TELLS_EXITS_APART |= {"distance_weight": 0.1, "nearest_weight": 0.2, "mirror": 0}


def t_junction(side, exits):
    """A car reaches the junction at 5 s, and leaves to one side."""
    travelled = 4 * (TIME_S - 5)
    path = np.stack([np.minimum(travelled, 0), side * np.maximum(travelled, 0)], axis=1)
    lanes = [[[-40.0, 0], [0, 0]], *([[0.0, 0], [0, 40 * way]] for way in exits)]
    road_map = RoadMap.from_shapes((Element.LANE, np.array(lane)) for lane in lanes)
    return Scene(f"{side}{exits}", tracks_of({"car": path}), road_map)


@pytest.mark.parametrize(
    ("preset", "changes", "left_turns"),
    [
        ("compact", {"kind": "gmm_cvae", **_TELLS_EXITS_APART}, 2),
        ("raster", {"kind": "grid", "code": 32, "learning_rate": 0.01}, 1),
    ],
    ids=["gmm_cvae", "grid"],
)
def test_modes_cover_both_exits_and_follow_the_map(tmp_path, preset, changes, left_turns):
    """Guards against modes that collapse or ignore the map."""
    ways = [*[(1, (1, -1))] * left_turns, (-1, (1, -1)), (1, (1,)), (-1, (-1,))]
    data = tmp_path / "t.scenes"
    native.write_scenes(data, [t_junction(*way) for way in ways])
    length = {"steps": 800, "decay_steps": 800, "validate_every": 800, "batch_size": 32}
    train(tmp_path / "run", tiny(preset, **changes, **length), data, data)
    predictor = Predictor.load(tmp_path / "run")

    def weights(exits):
        forecasts = predictor.predict(t_junction(1, exits), 4.0)
        ends, probability = forecasts.xy[0, :, -1], forecasts.probability[0]
        return [probability[np.hypot(*(ends - [0, 16 * way]).T) < 5].sum() for way in (1, -1)]

    assert weights((1,)) == pytest.approx([1, 0], abs=0.15)
    left = left_turns / (left_turns + 1)
    assert weights((1, -1)) == pytest.approx([left, 1 - left], abs=0.15)
