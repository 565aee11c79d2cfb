"""A program that follows the manual of a release keeps working."""

import re
import subprocess

import pytest

from tests.commands.manual import ROOT, run_command
from tests.commands.test_docs import make_stand_ins

RELEASE = "af11e68"
# Its pages that have Python, and the present page whose stand-in files each needs.
PAGES = {
    **dict.fromkeys(("forecasting", "formats", "samplers", "scaling"), "rotr.md"),
    **dict.fromkeys(("hrnet", "sweeps"), "hrnet.md"),
    **dict.fromkeys(("simulation", "lidar_simulation"), "rotr_simulation.md"),
    **dict.fromkeys(("human_input", "cloning", "irl", "interaction", "fleet"), "human_input.md"),
}


@pytest.mark.long
@pytest.mark.parametrize("page", PAGES)
def test_the_python_of_a_released_page_runs(page, tmp_path, monkeypatch, streets):
    text = subprocess.check_output(
        ["git", "show", f"{RELEASE}:docs/{page}.md"], cwd=ROOT, text=True
    )
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert examples
    monkeypatch.chdir(tmp_path)
    make_stand_ins(tmp_path, PAGES[page], streets)
    if page == "scaling":
        run_command("rotr", "export", "--out=exported/forecaster")
        run_command("hrnet", "export", "--out=exported/tracer")
    names = {}
    for example in examples:
        exec(example, names)
