from pathlib import Path

import rotr_tf
from drivecore.formats.tracks.native import read_scenes
from drivecore.scene import AgentClass
from rotr_tf.simulation.config import KINDS

TRAFFIC = Path(rotr_tf.__file__).parent / "data" / "traffic"


def test_the_bundled_sample_is_small_varied_and_split_by_network():
    assert sum(path.stat().st_size for path in TRAFFIC.glob("*/*")) < 4.8e6
    train, val = (
        {scene.place for path in TRAFFIC.glob(f"{split}/*.scenes") for scene in read_scenes(path)}
        for split in ("train", "val")
    )
    assert val
    assert not train & val
    assert {place.split("-")[0] for place in train} == set(KINDS) - {"corners"}


def test_the_bundled_sample_has_every_class():
    scenes = read_scenes(TRAFFIC / "val" / "000000.scenes")
    assert {kind for scene in scenes for kind in scene.tracks.classes} == set(AgentClass)
