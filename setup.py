"""Packaging. Tool settings are in pyproject.toml."""

from pathlib import Path

from setuptools import find_packages, setup

# TensorFlow is not in this file, so that it can be installed beside a TPU's own build.
LINES = Path("requirements.txt").read_text(encoding="utf-8").splitlines()
REQUIREMENTS = [line for line in LINES if not line.startswith("#")]
OPTIONAL = {
    "maps": ["eclipse-sumo>=1.29.0.1", "sumolib>=1.29.0"],
    "minari": ["minari[hdf5]>=0.6.0"],
    "odometry": ["uv>=0.14.1"],  # It runs KISS-ICP, which has no wheel for Python 3.14.
}

setup(
    name="rotr-tf",
    version="0.2.0",
    description="Forecast road users, trace lanes in LiDAR and learn from drivers, in TensorFlow",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.13",  # 3.14, but for TPUs: tensorflow-tpu has no build for it.
    packages=[
        *find_packages(include=["drivecore*", "rotr_tf*", "hrnet_maps*", "human_input*"]),
        "drive_cli",
        "drive_commands",
    ],
    # The scripts install under a name of ours, not as a top-level `experiments`.
    package_dir={"drive_cli": "experiments/drive_cli", "drive_commands": "experiments"},
    package_data={
        "drivecore": ["py.typed"],
        "hrnet_maps": ["py.typed", "data/model/*", "data/litert/*"],
        "human_input": ["py.typed"],
        "rotr_tf": ["py.typed", "data/model/*", "data/litert/*", "data/traffic/*/*"],
    },
    install_requires=[*REQUIREMENTS, "tensorflow>=2.22.1", "tf-keras>=2.22.0"],
    extras_require={
        **OPTIONAL,
        "all": sorted({name for names in OPTIONAL.values() for name in names}),
        "gpu": ["tensorflow[and-cuda]"],
        "dev": [
            "build",
            "highway-env",
            "hypothesis",
            "import-linter",
            "mypy",
            "opencv-python-headless",
            "pandas",
            "psutil",
            "pypcd4",
            "pytest",
            "pytest-xdist",
            "ruff",
        ],
    },
    entry_points={
        "console_scripts": [
            "rotr = drive_cli.dispatch:rotr",
            "hrnet = drive_cli.dispatch:hrnet",
            "human-input = drive_cli.dispatch:human_input",
        ]
    },
)
