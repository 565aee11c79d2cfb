import numpy as np
import pytest
from matplotlib.image import imread

from drivecore.images import channel_sheet, save_png, to_pixels


def test_a_saved_png_holds_the_figures_pixels(tmp_path):
    figure = channel_sheet(np.random.default_rng(0).normal(size=(8, 8, 2)), ["$^$", "b"])
    path = tmp_path / "new" / "sheet.png"
    save_png(figure, path)
    pixels = to_pixels(figure)
    assert pixels.dtype == np.uint8
    np.testing.assert_array_equal(np.rint(imread(path)[..., :3] * 255), pixels)
    assert list(path.parent.iterdir()) == [path]


def test_lone_signed_pixels_are_visible_with_row_0_on_top():
    channels = np.zeros((256, 256, 2), np.float32)
    channels[10, 10, 0], channels[245, 245, 0] = 1e-3, -1e-3
    figure = channel_sheet(channels, ["velocity", "empty"])
    red, _, blue = np.moveaxis(to_pixels(figure).astype(int), -1, 0)
    positive, negative = np.argwhere(red > blue + 50), np.argwhere(blue > red + 50)
    assert min(len(positive), len(negative)) >= 25
    assert (positive.max(axis=0) < negative.min(axis=0)).all()
    titles = [axes.get_title() for axes in figure.axes]
    assert titles == ["velocity\n-0.001 to 0.001", "empty\nall zero"]


def test_each_channel_needs_a_name():
    with pytest.raises(ValueError, match="1 names"):
        channel_sheet(np.zeros((4, 4, 2)), ["one"])
