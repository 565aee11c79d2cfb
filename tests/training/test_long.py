"""The two `train` commands as processes: killed at random, and spread over workers."""

import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from drivecore.training.models import load_model
from tests.hrnet.made_up import TINY_FLAGS
from tests.made_up import TINY
from tests.training.processes import ended, saved_step, started, two_workers, wait_until
from tests.training.toy import assert_same_state

pytestmark = pytest.mark.long
KILLS = 20


@pytest.fixture(params=["rotr", "hrnet"])
def train(request, streets):
    """Returns the command for a workdir."""
    small = [f"--set={key}={value}" for key, value in TINY["compact"].items() if key != "steps"]
    own = {
        "rotr": [f"--data={streets}", *small],
        "hrnet": [*TINY_FLAGS, "--set=design=recurrent", "--set=normalise=true"],
    }[request.param]
    program = Path(sys.executable).with_name(request.param)
    return lambda workdir, *flags: [program, "train", f"--workdir={workdir}", *own, *flags]


def finish(command):
    with started(command) as process:
        assert ended(process) == (0, "")


def test_a_run_killed_at_twenty_random_moments_ends_as_an_unbroken_one(train, tmp_path):
    import hrnet_maps.model.network  # noqa: F401
    import rotr_tf.model.forecaster  # noqa: F401

    flags = ("--steps=800", "--checkpoint_every=3", "--set=validate_every=100")
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    finish(train(whole, *flags))
    random, steps = np.random.default_rng(0), []
    for kill in range(KILLS):
        with started(train(broken, *flags)) as process:
            if kill % 4:
                # Most of the time now goes into writing checkpoints, so most kills hit a write.
                wait_until(lambda: saved_step(broken) > max(0, steps[-1]), process)
            time.sleep(random.uniform(0, 0.5 if kill % 4 else 5))
            process.kill()
            assert ended(process)[0] == -signal.SIGKILL
        steps.append(saved_step(broken))
    assert len(set(steps)) >= KILLS * 3 // 4
    finish(train(broken, *flags))
    assert_same_state(broken, whole)
    models = (load_model(workdir / "model.keras") for workdir in (whole, broken))
    np.testing.assert_equal(*(model.get_weights() for model in models))


def test_two_workers_outlive_a_kill_and_end_with_the_weights_of_one_device(train, tmp_path):
    """Guards against gradients that depend on the number of devices."""
    flags = ("--steps=30", "--checkpoint_every=2", "--set=optimizer=sgd")
    one, two = tmp_path / "one", tmp_path / "two"
    finish(train(one, *flags))
    command = train(two, *flags, "--strategy=multi_worker")
    with two_workers(command) as (chief, other):
        wait_until(lambda: saved_step(two) > 0, chief)
        chief.kill()
        status, message = ended(other)
    assert (status, message.count("\n")) == (1, 1)
    assert "lost another worker" in message
    with two_workers(command) as workers:
        assert [ended(worker) for worker in workers] == [(0, "")] * 2
    assert_same_state(two, one, atol=1e-4)
