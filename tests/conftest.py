import os
from pathlib import Path

import pytest
from hypothesis import settings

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
