"""The notebooks run as they stand, and the reference says what the docstrings say."""

import json
import runpy

import numpy as np

from tests.commands.manual import ROOT


def run_notebook(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    for cell in json.loads((ROOT / f"docs/tutorials/{name}.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert np.asarray(names["picture"]).std() > 10
    return names


def test_the_forecasting_tutorial_trains_a_model_that_beats_physics(tmp_path, monkeypatch):
    scores = run_notebook("rotr", tmp_path, monkeypatch)["scores"]
    assert scores["model"]["top1/l2_5s"] < 0.9 * scores["constant velocity"]["top1/l2_5s"]


def test_the_tracing_tutorial_traces_and_fine_tunes(tmp_path, monkeypatch):
    names = run_notebook("hrnet", tmp_path, monkeypatch)
    assert len(names["tracing"].boundaries) >= 2
    assert names["report"].scores["model"].recall[20] > 0.7
    assert names["along"][-1].boundaries and (tmp_path / "runs/tutorial_map/map.osm").exists()


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/make_api.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["render"](), "run `make generated`"
