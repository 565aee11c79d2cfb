import pytest

from drivecore import sumo
from drivecore.errors import UserError


@pytest.fixture(scope="session")
def needs_sumo():
    try:
        sumo.find_program("sumo")
    except UserError:
        pytest.skip("SUMO is not installed")
