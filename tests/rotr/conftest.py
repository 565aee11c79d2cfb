import pytest
import tensorflow as tf

from drivecore.formats import native
from tests import made_up

# Before anything starts the runtime.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


@pytest.fixture(scope="session")
def streets(tmp_path_factory):
    path = tmp_path_factory.mktemp("streets") / "streets.scenes"
    native.write_scenes(path, [made_up.street(seed, place=f"town{seed}") for seed in range(8)])
    return path
