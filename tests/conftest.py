import os
from pathlib import Path

import pytest
from hypothesis import settings

# Two test processes would fight over a GPU, and it rounds differently. A test that wants one starts
# a process with these settings.
VISIBLE_GPUS = {name: value for name, value in os.environ.items() if name == "CUDA_VISIBLE_DEVICES"}
os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def drive_data():
    if not os.environ.get("DRIVE_DATA"):
        pytest.skip("DRIVE_DATA does not name a folder of real recordings")
    return Path(os.environ["DRIVE_DATA"])


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROTR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def two_cpus():
    """Splits the CPU into two logical devices, which must precede TensorFlow's first operation."""
    import tensorflow as tf

    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@pytest.fixture(scope="session", autouse=True)
def two_cpus_first(request):
    if any("two_cpus" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("two_cpus")


@pytest.fixture(scope="session")
def streets(tmp_path_factory):
    from drivecore.formats.tracks import native
    from tests.made_up import street

    path = tmp_path_factory.mktemp("streets") / "streets.scenes"
    native.write_scenes(path, [street(seed, place=f"town{seed}") for seed in range(8)])
    return path
