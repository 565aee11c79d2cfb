"""The package works as it is installed: read-only, on its oldest dependencies, and on a GPU."""

import os
import re
import shutil
import subprocess
import sys
import venv

import pytest

from tests.commands.manual import ROOT
from tests.conftest import VISIBLE_GPUS

# Between them, these use every dependency.
ON_THE_FLOORS = [
    *("tests/calls", "tests/stored", "tests/drivecore", "tests/formats", "tests/lidar"),
    *("tests/training/test_loop.py", "tests/rotr/test_prepare.py", "tests/rotr/test_models.py"),
    *("tests/human_input/test_dagger.py", "tests/human_input/test_recordings.py"),
    "tests/hrnet_tools",
]


def test_kernels_compile_where_neither_the_install_nor_the_home_is_writable(tmp_path):
    """A file in a folder's place stops even root from writing there."""
    (tmp_path / "kernels.py").write_text(
        "from drivecore.compiled import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    hidden = ("ROTR_CACHE", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    script = "import kernels; from drivecore import cache; print(kernels.twice(21), cache.root())"
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment | {"HOME": str(tmp_path / "home")},
        text=True,
    )
    answer, cache = printed.split()
    assert answer == "42"
    assert not os.path.exists(cache)  # noqa: PTH110


def test_make_explains_an_unsupported_python_and_leaves_nothing_behind(tmp_path):
    for name in ("Makefile", "setup.py", "requirements.txt", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 15, 0)")
    result = subprocess.run(
        ["make", "demo", f"PYTHON={sys.executable}"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode
    assert re.search(r"is Python 3\.15.*needs 3\.14.*PYTHON=", result.stderr)
    assert not (tmp_path / ".venv").exists()


@pytest.mark.long
def test_the_oldest_allowed_dependencies_work(tmp_path):
    text = (ROOT / "requirements.txt").read_text() + (ROOT / "setup.py").read_text()
    floors = re.findall(r"([\w-]+)(?:\[[\w-]+\])?>=([\d.]+)", text)
    (tmp_path / "floors.txt").write_text("".join(f"{name}=={floor}\n" for name, floor in floors))
    venv.create(tmp_path / "venv", with_pip=True)
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".[!s]*", "runs")
    )
    python = tmp_path / "venv/bin/python"
    install = ["install", "--no-compile", f"--constraint={tmp_path / 'floors.txt'}"]
    for_tests = ["pytest", "hypothesis", "pandas", "psutil", "pypcd4"]
    subprocess.check_call([python, "-m", "pip", *install, "-e", ".[all]", *for_tests], cwd=source)
    subprocess.check_call([python, "-m", "pytest", "-q", *ON_THE_FLOORS], cwd=source)


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a GPU")
def test_a_model_trained_on_a_gpu_forecasts_the_same_on_litert(tmp_path):
    script = (
        "import numpy as np, tensorflow as tf, rotr_tf, rotr_tf.bundled\n"
        "tf.config.experimental.enable_tensor_float_32_execution(False)\n"
        "rotr_tf.train('run', steps=20)\n"
        "assert tf.config.get_visible_devices('GPU')\n"
        "scene = rotr_tf.read_scenes(rotr_tf.bundled.TRAFFIC / 'val')[0]\n"
        "found = [rotr_tf.load('run', on).predict(scene, 10).xy for on in ('auto', 'litert')]\n"
        "np.testing.assert_allclose(*found, atol=1e-3, rtol=0)"
    )
    environment = {
        k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"
    } | VISIBLE_GPUS
    subprocess.check_call([sys.executable, "-c", script], cwd=tmp_path, env=environment)
