import logging

import pytest


@pytest.fixture(autouse=True)
def loggers_as_they_were():
    """A command that runs in this process takes over the packages' loggers."""
    yield
    for package in ("drivecore", "rotr_tf", "hrnet_maps", "human_input"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [], True
