"""Where the bundled weights are. They come from simulation alone."""

from pathlib import Path

MODEL = Path(__file__).parent / "data" / "model"
