"""The pictures that `predict` writes."""

from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import rotr_tf
from drivecore.errors import InputError, UserError
from drivecore.scene import Scene
from rotr_tf.plots import album, animation, scenes, style, targets
from rotr_tf.plots.view import View
from tests.commands.manual import run_command
from tests.made_up import csv_text, straight, street, tracks_of


def names_in(out):
    return sorted(path.name for path in (out / "pictures").iterdir())


def test_vector_pictures_replace_ours_and_spare_theirs(tmp_path):
    scene = Scene("<b>--\x01", street().tracks)
    rotr_tf.predict(scene, out=tmp_path, picture_format="svg")
    (path,) = (tmp_path / "pictures").iterdir()
    assert ElementTree.parse(path).getroot().tag.endswith("svg")
    rotr_tf.predict(scene, out=tmp_path, picture_format="pdf")
    (path,) = (tmp_path / "pictures").iterdir()
    assert path.read_bytes().startswith(b"%PDF") and b"/Type3" not in path.read_bytes()
    rotr_tf.predict(scene, out=tmp_path, pictures=0)
    assert not names_in(tmp_path)
    path.write_bytes(b"%PDF-1.4 by someone else")
    with pytest.raises(InputError, match="was not written by"):
        rotr_tf.predict(scene, out=tmp_path, picture_format="pdf")


def test_a_chosen_track_is_forecast_whatever_its_class_and_a_wrong_id_is_named(tmp_path):
    paths = {"1": straight([0, 0], [9, 0]), "2": straight([0, 9], [1, 0])}
    scene = Scene("s", tracks_of(paths, classes=["car", "pedestrian"]))
    table = rotr_tf.predict(scene, out=tmp_path, tracks=[2], pictures=0)
    assert set(table["track_id"].to_pylist()) == {"1", "2"}
    with pytest.raises(UserError, match="no track 3 is a target"):
        rotr_tf.predict(scene, out=tmp_path, tracks="3")
    with pytest.raises(UserError, match="only `predict` with `out`"):
        rotr_tf.predict(scene, tracks="1")


def test_an_animation_spans_a_long_recording_in_few_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(album, "MOST_FRAMES", 4)
    (tmp_path / "a.csv").write_text(csv_text(street()))
    flags = f"--data={tmp_path / 'a.csv'}", f"--out={tmp_path}", "--tracks=car1,car4"
    run_command("rotr", "predict", *flags, "--animate")
    assert names_in(tmp_path) == ["00_a_0.2-9.8s.gif", "00_a_6.6s.png"]
    with Image.open(tmp_path / "pictures/00_a_0.2-9.8s.gif") as film:
        assert film.n_frames == 4


@pytest.mark.parametrize(("speed", "pans"), [(0.5, False), (3, False), (9, True)])
def test_the_camera_stands_still_or_follows_smoothly(speed, pans):
    centres = np.outer(np.arange(40), [speed, 0])
    shaken = centres + np.random.default_rng(0).uniform(-5, 5, centres.shape)
    views = animation._steadied([View(centre, 60.0) for centre in shaken], shaken)
    steps = np.diff([view.centre for view in views], axis=0)
    np.testing.assert_allclose(steps, np.broadcast_to([speed * pans, 0], steps.shape), atol=1.5)
    assert all(view.meets(xy, xy) for view, xy in zip(views, shaken, strict=True))


def test_a_newcomer_takes_a_colour_that_is_free_and_the_others_keep_theirs():
    scene = Scene("s", tracks_of({f"{n:02d}": straight([0, 4 * n], [9, 0]) for n in range(12)}))
    stayer, *passers = targets.targets_of(scene, rotr_tf.load().predict(scene, 3.0), 2.5)
    colours = {}
    for passer in passers:
        shown, _ = targets.coloured([stayer, passer], [], colours)
        assert [target.colour for target in shown] == list(style.TARGETS[:2])


@pytest.mark.parametrize(("kind", "close"), [("pedestrian", True), ("car", False)])
def test_people_on_foot_are_shown_closer(kind, close):
    scene = Scene("s", tracks_of({"1": straight([0, 0], [1, 0])}, classes=[kind]))
    forecasts = rotr_tf.load().predict(scene, 3.0, ("vehicle", "pedestrian"))
    assert (np.ptp(scenes.forecast_figure(scene, forecasts).axes[0].get_xlim()) < 30) == close
