import numpy as np
import pytest
from matplotlib import colors
from PIL import Image

from drivecore import images
from drivecore.lanemap import LaneMap
from hrnet_maps.birdseye import PAPER, birdseye
from hrnet_maps.mapping.backdrop import Backdrop
from hrnet_maps.plots import animations, attention, sweeps, view, world
from hrnet_maps.tracing import Tracing

NOTHING = Tracing([], np.empty(0), np.empty((0, 16, 60)), np.empty((0, 2)))


def test_a_boundary_on_the_left_is_drawn_on_the_left(sweep, ruler):
    pixels = sweeps.sweep_picture(sweep, ruler.trace(sweep))[:500]
    left, right = (
        np.nonzero((np.abs(pixels / 255 - colors.to_rgb(view.hue(i))) < 0.02).all(-1))[1].mean()
        for i in range(2)
    )
    assert pixels.shape[1] / 2 < left < right


def test_a_picture_keeps_nothing_of_the_one_before(sweep, ruler):
    first = sweeps.sweep_picture(sweep, NOTHING, title="a")
    assert (sweeps.sweep_picture(sweep, ruler.trace(sweep), title="a longer title") != first).any()
    np.testing.assert_array_equal(sweeps.sweep_picture(sweep, NOTHING, title="a"), first)


def test_attention_has_a_tile_a_step_and_rings_the_start(sweep, ruler):
    figure = attention.attention_figure(birdseye(sweep, PAPER), PAPER, ruler.trace(sweep))
    assert [axes.get_title()[:12] for axes in figure.axes][1:] == ["step 2: 100%", "step 3: halt"]
    np.testing.assert_allclose(figure.axes[0].lines[-1].get_xydata(), [[2, 1.5]])


def test_animations_have_a_frame_for_each_moment(sweep, ruler, tmp_path):
    tracing = ruler.trace(sweep)
    animations.write_tracing_gif(tmp_path / "one.gif", sweep, tracing)
    animations.write_sequence_gif(tmp_path / "drive.gif", [(sweep, tracing), (sweep, NOTHING)])
    with Image.open(tmp_path / "one.gif") as one, Image.open(tmp_path / "drive.gif") as drive:
        assert (one.n_frames, drive.n_frames) == (1 + 2 * 7 + 1, 2)
    with pytest.raises(ValueError, match="at least one"):
        animations.write_sequence_gif(tmp_path / "none.gif", [])


def test_an_empty_map_can_be_drawn():
    figure = world.world_figure(LaneMap([], [], [], np.zeros((1, 3))), Backdrop(), "$a_{")
    assert images.to_pixels(figure).any()
    assert figure.get_suptitle() == "$a_{: 0 lines and 0 lanelets"
