from pathlib import Path

import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent, MouseButton, MouseEvent
from matplotlib.figure import Figure

from drivecore.errors import InputError
from drivecore.formats.lidar.geojson import read_labels, write_boundaries
from hrnet_maps.correction.edits import Correction
from hrnet_maps.correction.session import GivenEdits, correct_sweeps
from hrnet_maps.correction.window import Verdict, Window
from hrnet_maps.recordings import find_recordings


@pytest.fixture
def path(sweep, tmp_path):
    np.c_[sweep.xyz, sweep.intensity].tofile(path := tmp_path / "a.bin")
    return path


def offsets(boundaries):
    return [round(line[0, 1]) for line in boundaries]


def person(*actions):
    """Returns an editor who presses keys, perhaps at (key, x, y), and clicks (button, x, y)."""

    def editor(correction):
        window = Window(correction, figure := Figure())
        figure.draw_without_rendering()
        for action in actions:
            if isinstance(action, str):
                event = KeyEvent("key_press_event", figure.canvas, action)
            else:
                pixel = figure.axes[0].transData.transform(action[:0:-1])
                event = (
                    KeyEvent("key_press_event", figure.canvas, action[0], *pixel)
                    if isinstance(action[0], str)
                    else MouseEvent("button_press_event", figure.canvas, *pixel, action[0])
                )
            figure.canvas.callbacks.process(event.name, event)
        return window.verdict

    return editor


def test_clicks_add_delete_and_undo(sweep, ruler):
    left, right = MouseButton.LEFT, MouseButton.RIGHT
    useless = [(left, 1, 2), (right, 20, 15), (left, -9, 0)]
    editor = person((left, 1, 6), (right, 20, -4.5), *useless, (left, 1, -9), "u", "enter")
    assert editor(correction := Correction(sweep, ruler)) == Verdict.SAVE
    assert offsets(correction.boundaries) == [6, 2]


@pytest.mark.parametrize(
    ("actions", "saved"),
    [([], 0), ([(1, 1, 6)], 1), ([(1, 1, 6), "escape"], 0), (["n"], 0), (["enter"], 1)],
)
def test_only_what_a_person_checked_is_saved(path, ruler, actions, saved):
    correct_sweeps([path], ruler, person(*actions))
    assert len(list(path.parent.glob("*.geojson"))) == saved


def test_training_reads_the_label_and_an_earlier_one_is_continued_and_kept(path, ruler):
    (label,) = correct_sweeps([path], ruler, GivenEdits(add=[(0, -2)], delete=[(9, -5)]))
    earlier = label.read_bytes()
    correct_sweeps([path], ruler, GivenEdits(add=[(0, 6)]))
    (recording,) = find_recordings(path.parent)
    assert offsets(recording.read()[1]) == [6, 2, -2]
    assert label.with_name("a.geojson.1").read_bytes() == earlier


def test_out_gets_a_copy_and_never_loses_another_sweep(path, ruler, tmp_path):
    correct_sweeps([path], ruler, GivenEdits(), out := tmp_path / "out")
    assert len(find_recordings(out)) == 1 and not path.with_suffix(".geojson").exists()
    (out / "a.bin").write_bytes(b"another")
    with pytest.raises(InputError, match="exists, and is not"):
        correct_sweeps([path], ruler, GivenEdits(), out)


def test_a_key_steps_through_the_types_of_the_line_under_the_pointer(sweep, ruler):
    correction = Correction(sweep, ruler)
    person(*[("t", 9, 2)] * 2, *[("t", 9, -5)] * 3, ("t", 9, 20), "t")(correction)
    assert correction.types == ["double", "solid"] and correction.edits == 5


def test_edges_join_a_label_without_types_and_then_stay_without_the_flag(path, ruler):
    label = path.with_suffix(".geojson")
    write_boundaries(label, ruler.draw_from(None, [(0, 1), (0, -2)]), author="person")
    correct_sweeps([path], ruler, GivenEdits(retype=[(5, 1, "dashed")]))
    assert read_labels(label).edges is None
    correct_sweeps([path], ruler, GivenEdits(), edges=True)
    correct_sweeps([path], ruler, GivenEdits(add=[(0, 9)]))
    assert read_labels(label).types == ["dashed", "unknown"]
    assert offsets(read_labels(label).edges) == [9, -8]


@pytest.mark.parametrize(
    "edits",
    [
        GivenEdits(add=[(60, 0)]),
        GivenEdits(add=[(0, 2)]),
        GivenEdits(delete=[(5, 20)]),
        GivenEdits(retype=[(5, 2, "dotted")]),
        GivenEdits(retype=[(5, 2, "road_edge")]),
    ],
)
def test_an_edit_that_cannot_be_made_saves_nothing(path, ruler, edits):
    with pytest.raises(InputError, match=r"a\.bin.*nothing was saved"):
        correct_sweeps([path], ruler, edits)
    assert list(path.parent.iterdir()) == [path]


def test_the_simulated_annotator_counts_its_clicks(sweep, ruler, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from hrnet_annotator import annotate

    truth = ruler.draw_from(sweep, [(0, 6), (0, 2), (0, -2)])
    assert annotate(np.random.default_rng(0), Correction(sweep, ruler), truth) == (3, True)
    slanted = [*truth[1:2], np.array([(0, 8.0), (48, 20)])]
    assert annotate(np.random.default_rng(0), Correction(sweep, ruler), slanted) == (2, False)
