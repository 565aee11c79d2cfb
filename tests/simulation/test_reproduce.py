"""`rotr reproduce`, from an empty folder to its table."""

import pytest

from rotr_tf.config import RUNS
from tests.commands.manual import run_command


@pytest.mark.long
def test_reproduce_scores_unseen_towns_and_resumes(tmp_path, capsys):
    sizes = [f"--set={split}_scenes=2" for split in ("train", "val", "test")]
    flags = ["--start_steps=2", "--steps=1", "--variants=target_only", "--set=batch_size=2"]
    for _ in range(2):
        run_command("rotr", "reproduce", f"--workdir={tmp_path}", *flags, *sizes)
    assert capsys.readouterr().out.count("Already trained") == 2
    assert "| target_only " in (tmp_path / "ablation.md").read_text()
    variant = tmp_path / "target_only-seed1"
    assert not RUNS.stored_config(variant).model.inputs.road_map
    assert len(RUNS.trained_on(variant)) == 2
