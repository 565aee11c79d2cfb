import errno
import json
import logging
import os
import signal
import sys

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from upath import UPath

from drivecore import storage
from drivecore.errors import InputError, UserError
from drivecore.training import devices
from drivecore.training.models import load_model
from drivecore.training.workdir import Diverged, Workdir
from tests.training.processes import ended, saved_step, started, two_workers, wait_until
from tests.training.toy import Regression, assert_same_state, fit

pytestmark = pytest.mark.usefixtures("two_cpus")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("unbroken")
    fit(workdir)
    return workdir


def scalars(folder, tag):
    events = [e for path in sorted(folder.iterdir()) for e in EventFileLoader(str(path)).Load()]
    values = [(event.step, value) for event in events for value in event.summary.value]
    return [(step, tf.make_ndarray(v.tensor).item()) for step, v in values if v.tag == tag]


def at_step(wanted, action):
    return Regression(lambda step: action() if step == wanted else None)


def test_a_constant_stays_constant_on_two_devices(tmp_path):
    """Guards against means that go wrong when replicas add them up."""
    rarely = dict.fromkeys(("log_every", "validate_every", "checkpoint_every"), 250)
    fit(tmp_path, strategy="mirrored", steps=250, **rarely)
    assert scalars(tmp_path / "tensorboard", "train/one") == [(250, 1.0)]


def test_muon_on_two_devices_gives_the_weights_of_one(tmp_path, unbroken):
    fit(tmp_path, strategy="mirrored")
    assert_same_state(tmp_path, unbroken, atol=1e-4)


def test_a_folder_of_something_else_is_left_alone(tmp_path):
    (tmp_path / "config.json").write_text('{"format_version": 1, "config": {}}')
    with pytest.raises(InputError, match="is of something else"):
        fit(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["config.json"]


def test_ctrl_c_saves_first_and_the_run_resumes_exactly(tmp_path, unbroken):
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path, at_step(4, lambda: signal.raise_signal(signal.SIGINT)))
    assert saved_step(tmp_path) == 5
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert fit(tmp_path).resumed_from == 5
    assert_same_state(tmp_path, unbroken)


def test_sigterm_saves_first_and_then_reaches_the_programs_own_handler(tmp_path):
    steps = []
    before = signal.signal(signal.SIGTERM, lambda *_: steps.append(saved_step(tmp_path)))
    try:
        with pytest.raises(SystemExit, match="143"):
            fit(tmp_path, at_step(8, lambda: signal.raise_signal(signal.SIGTERM)))
    finally:
        signal.signal(signal.SIGTERM, before)
    assert steps == [9]


def test_a_full_disk_is_named_and_loses_only_the_latest_steps(tmp_path, unbroken, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match=r"No space.*model\.keras"):
        fit(tmp_path, at_step(8, lambda: monkeypatch.setattr(os, "fsync", full)))
    monkeypatch.undo()
    assert load_model(tmp_path / "model.keras").built
    assert fit(tmp_path).resumed_from == 4
    assert_same_state(tmp_path, unbroken)


def test_a_damaged_newest_checkpoint_and_a_lost_model_are_made_again(tmp_path, unbroken):
    fit(tmp_path, steps=8)
    newest = max((tmp_path / "checkpoints").iterdir())
    newest.write_bytes(newest.read_bytes()[:-50])
    newest.with_stem(f"{newest.stem} copy 2").touch()
    assert fit(tmp_path).resumed_from == 4
    assert_same_state(tmp_path, unbroken)
    (tmp_path / "model.keras").unlink()
    assert [fit(tmp_path).best_step for _ in range(2)] == [0, 0]
    models = (load_model(workdir / "model.keras") for workdir in (tmp_path, unbroken))
    np.testing.assert_equal(*(model.get_weights() for model in models))


def test_no_damaged_byte_of_a_checkpoint_changes_what_is_loaded(tmp_path):
    workdir, arrays = Workdir(tmp_path), {"a": np.arange(90.0), "b": np.array(3)}
    workdir.save_checkpoint(1, arrays)
    (path,) = workdir.checkpoints.iterdir()
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        found = workdir.read_checkpoint(1)
        refused += found is None
        np.testing.assert_equal(found or arrays, arrays)
    assert refused > 90 * 8


def test_a_loss_that_is_not_finite_leaves_the_last_good_model(tmp_path):
    with pytest.raises(Diverged, match=r"by step 8; .*model\.keras is the last good model"):
        fit(tmp_path, Regression(poisoned_step=6))
    assert saved_step(tmp_path) == 4
    assert all(np.isfinite(w).all() for w in load_model(tmp_path / "model.keras").get_weights())


def test_fine_tuning_that_does_not_help_stops_early_and_keeps_its_start(tmp_path):
    task, settings = Regression(score=float), {"fine_tunes": True, "patience": 2, "steps": 99}
    fit(tmp_path, task, **settings | {"steps": 6})
    for _ in range(2):  # Resumed, and then asked again.
        progress = fit(tmp_path, task, **settings)
        assert (progress.step, progress.best_step, progress.start_score) == (12, 0, 0)
    assert "did not help" in progress.verdict(tmp_path)
    assert Workdir(tmp_path).load_checkpoint()[1]["average_7"].any()
    assert not load_model(tmp_path / "model.keras").get_weights()[7].any()  # A bias starts at 0.
    assert fit(tmp_path, task, fine_tunes=True, steps=16).step == 16


def test_fine_tuning_validates_by_passes_and_says_that_it_helped(tmp_path):
    steps = []
    task = Regression(steps.append, score=lambda step: abs(step - 20))
    schedule = {"steps": 99, "validate_every": 50, "validate_passes": 1, "patience": 1}
    progress = fit(tmp_path, task, examples=43, fine_tunes=True, **schedule)
    assert steps == [0, 11, 22, 33]
    assert "helped: the validation score fell from 20.000 to 2.000" in progress.verdict(tmp_path)
    assert json.loads((tmp_path / "progress.json").read_text())["best_step"] == 22


def test_refined_weights_are_saved_but_not_trained_on(tmp_path, unbroken):
    fit(tmp_path, refine=lambda model: model.set_weights([0 * w for w in model.get_weights()]))
    assert not any(map(np.any, load_model(tmp_path / "model.keras").get_weights()))
    assert_same_state(tmp_path, unbroken)


def test_an_error_in_making_a_batch_arrives_as_it_is(tmp_path):
    class Vanishing(Regression):
        def batch(self, step, rows):
            raise InputError("a.csv", "is gone")

    with pytest.raises(InputError, match=r"a\.csv: is gone"):
        fit(tmp_path, Vanishing())


def test_a_bucket_is_a_workdir(tmp_path, unbroken, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bucket = UPath("memory://runs/a")
    fit(bucket, steps=8)
    assert fit(str(bucket)).resumed_from == 8
    assert_same_state(bucket, unbroken)
    assert load_model(bucket / "model.keras").built
    assert list(tmp_path.iterdir()) == []
    for path in (bucket / "tensorboard").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    assert sorted(scalars(tmp_path, "train/loss")) == scalars(
        unbroken / "tensorboard", "train/loss"
    )


def test_in_a_bucket_the_earlier_of_two_runs_stops_before_it_writes():
    def take_over():
        with storage.sole_writer("memory://runs/b"):
            pass

    with pytest.raises(InputError, match="another run has taken it over"):
        fit("memory://runs/b", at_step(8, take_over))
    assert json.loads(UPath("memory://runs/b/progress.json").read_text())["step"] == 4


def test_an_unknown_file_system_is_named():
    with pytest.raises(InputError, match="nowhere://runs"):
        Workdir("nowhere://runs")


@pytest.mark.parametrize(
    ("changes", "cluster", "message"),
    [
        ({"strategy": "mirrored", "batch_size": 3}, "{}", "2 devices cannot share a batch of 3"),
        ({"strategy": "tpu"}, "{}", "cannot use the TPU 'local'"),
        ({"strategy": "multi_worker"}, "{}", "TF_CONFIG must list the workers"),
        ({"strategy": "multi_worker"}, "[oops", "TF_CONFIG must list the workers"),
    ],
)
def test_devices_that_are_not_there_get_a_message(tmp_path, monkeypatch, changes, cluster, message):
    monkeypatch.setenv("TF_CONFIG", cluster)
    with pytest.raises(UserError, match=message):
        fit(tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


def test_an_unusable_gpu_gets_a_warning_unless_it_is_hidden(tmp_path, monkeypatch, caplog):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: made up'")
    (tmp_path / "nvidia-smi").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    for visible in ("0", ""):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        devices.warn_of_unusable_gpu()
    assert [record.levelno for record in caplog.records] == [logging.WARNING]


def test_two_workers_outlive_a_kill_and_end_with_the_weights_of_one_device(tmp_path):
    """Guards against gradients that depend on the number of devices."""
    settings = {"optimizer": "sgd", "steps": 200, "validate_every": 50}
    fit(tmp_path / "one", **settings)
    command = [sys.executable, "-m", "tests.training.toy", tmp_path / "two"]
    command += [
        f"{key}={value}" for key, value in (settings | {"strategy": "multi_worker"}).items()
    ]
    with two_workers(command) as (chief, other):
        wait_until(lambda: saved_step(tmp_path / "two") >= 4, chief)
        other.kill()
        status, message = ended(chief)
    assert status == 1
    assert "lost another worker" in message
    assert "Traceback" not in message
    with two_workers(command) as workers:
        assert [ended(worker)[0] for worker in workers] == [0, 0]
    assert_same_state(tmp_path / "two", tmp_path / "one", atol=1e-5)
    assert len(list((tmp_path / "two/tensorboard").iterdir())) == 2  # One writer, started twice.


@pytest.mark.long
@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_to_any_worker_stops_all_after_a_checkpoint(tmp_path, workers):
    command = [sys.executable, "-m", "tests.training.toy", tmp_path]
    command += ["steps=1000000", "checkpoint_every=1000000", "validate_every=100"]
    group = two_workers([*command, "strategy=multi_worker"]) if workers == 2 else started(command)
    with group as running:
        processes = running if workers == 2 else [running]
        wait_until((tmp_path / "model.keras").exists, processes[0])
        processes[-1].terminate()
        assert [ended(process)[0] for process in processes] == [-signal.SIGTERM] * workers
    assert saved_step(tmp_path) > 100


@pytest.mark.long
def test_workers_with_different_settings_are_refused(tmp_path):
    command = [
        sys.executable,
        "-m",
        "tests.training.toy",
        tmp_path / "run",
        "strategy=multi_worker",
    ]
    with two_workers(command, second=["seed=3"]) as workers:
        assert all("different settings" in ended(worker)[1] for worker in workers)
    assert not (tmp_path / "run").exists()
