import pytest

from drivecore.errors import UserError
from rotr_tf.simulation import sumo


@pytest.fixture(scope="session")
def needs_sumo():
    try:
        sumo.find_program("sumo")
    except UserError:
        pytest.skip("SUMO is not installed")
