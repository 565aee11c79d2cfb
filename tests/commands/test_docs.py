import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_forecasting_manuals_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for page in ("forecasting.md", "samplers.md"):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(example, {})
    assert (tmp_path / "runs/own/model.keras").exists()


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == [], page
