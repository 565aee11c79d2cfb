"""Where the bundled traffic and weights are. Both come from simulation alone."""

from pathlib import Path

TRAFFIC = Path(__file__).parent / "data" / "traffic"
MODEL = Path(__file__).parent / "data" / "model"
