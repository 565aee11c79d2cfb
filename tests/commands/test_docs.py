"""The manual's commands and examples run, on small stand-ins for the files that they name."""

import dataclasses
import re
import shutil

import numpy as np
import pytest

from drivecore.formats.tracks import native
from rotr_tf import bundled
from tests.commands.manual import PAGES, commands, fresh_script, run_command, run_examples
from tests.hrnet.made_up import painted_road, write_sweep
from tests.lidar.bags import write_bag
from tests.lidar.roads import pose
from tests.made_up import csv_text, street

# A later flag replaces an earlier one, so these make any command short.
SHORT = {
    "train": ["--steps=1", "--set=batch_size=2"],
    "ablate": ["--steps=1", "--seeds=0", "--variants=gaussian", "--set=batch_size=2"],
    "rotr predict": ["--pictures=1"],
    "rotr simulate": ["--scenes=2"],
    "hrnet train": ["--set=val_sweeps=1"],
    "hrnet simulate": ["--sweeps=2"],
    "human-input": ["--preset=quick", "--seeds=1"],
}


def needs_more(command):
    """A window, what was logged in one, or a cluster. Other tests cover those."""
    by_window = command[1] == "correct" and not any(word.startswith("--add") for word in command)
    return by_window or bool(
        {"--console", "--data=runs/me", "--strategy=multi_worker"} & {*command}
    )


def make_stand_ins(folder, page, streets):
    (folder / "tracks.csv").write_text(csv_text(street()))
    if page in ("hrnet.md", "hrnet_correcting.md", "hrnet_sweeps.md"):
        for name in ("velodyne", "labelled", "held_out", "sweeps", "sequences/04", "."):
            write_sweep(folder / name / "000000.bin", *painted_road((-1.8, -5.2)))
        write_sweep(folder / "argoverse2/sensor/000000.bin", *painted_road())
    elif page == "human_input_irl.md":
        (folder / "recordings").mkdir()
        scenes = native.read_scenes(min((bundled.TRAFFIC / "val").glob("*.scenes")))
        native.write_scenes(folder / "recordings/a.scenes", scenes[:4])
    elif page not in ("rotr_simulation.md", "rotr_model_card.md", "hrnet_simulation.md"):
        shutil.copytree(bundled.MODEL, folder / "runs/trained")
        write_sweep(folder / "sweep.bin", sweep := painted_road()[0])
        posed = (dataclasses.replace(sweep, world_from_sensor=pose(x)) for x in (0, 2))
        write_bag(folder / "drive.bag", posed)
        for name in ("recordings", "held_out", "traffic/train", "traffic/test"):
            (folder / name).mkdir(parents=True)
            shutil.copy(streets, folder / name)
        rows = np.random.default_rng(0).normal(size=(200, 4))
        np.savetxt(folder / "drive.csv", rows, "%f", ",", header="a,b,steer,pedal", comments="")


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "rotr_formats.md",
        "rotr_streaming.md",
        "hrnet_sweeps.md",
        "rotr_samplers.md",
        "hrnet_simulation.md",
        *(
            pytest.param(f"{page}.md", marks=pytest.mark.long)
            for page in (
                *(
                    "scaling",
                    "rotr",
                    "hrnet",
                    "hrnet_correcting",
                    "hrnet_model_card",
                    "human_input",
                ),
                *(f"human_input_{verb}" for verb in ("cloning", "irl", "interaction", "fleet")),
            )
        ),
        pytest.param("rotr_model_card.md", marks=pytest.mark.long),
    ],
)
def test_a_page_runs(page, tmp_path, monkeypatch, streets):
    monkeypatch.chdir(tmp_path)
    make_stand_ins(tmp_path, page, streets)
    runnable = [command for command in commands(page) if not needs_more(command)]
    for program, verb, *flags in runnable:
        short = [
            flag for key in (program, verb, f"{program} {verb}") for flag in SHORT.get(key, [])
        ]
        run_command(program, verb, *flags, *short)
        for flag in flags:
            if flag.startswith(("--out=", "--workdir=")):
                assert any((tmp_path / flag.partition("=")[2]).iterdir())
    assert run_examples(page) or runnable


@pytest.mark.long
def test_the_chain_from_a_drive_to_forecasts_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for program, verb, *flags in commands("hrnet_mapping.md"):
        run_command(program, verb, *flags)
    assert (tmp_path / "runs/forecasts/predictions.parquet").exists()
    assert run_examples("hrnet_mapping.md")["lane_map"].lanelets


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_every_command_has_valid_flags(page):
    for program, verb, *flags in commands(page):
        given = [flag for flag in flags if not flag.startswith("$")]
        assert fresh_script(program, verb).COMMAND.flags([program, *given]) == [program]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings}


def test_links_between_pages_lead_somewhere():
    for page in PAGES.values():
        text = re.sub("```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            assert not anchor or anchor in anchors(target), (page, name, anchor)
