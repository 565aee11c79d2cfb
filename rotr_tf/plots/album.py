"""The pictures that one run of `predict` writes. Matplotlib is imported only to draw them."""

import re
from collections.abc import Collection

import numpy as np
from upath import UPath

from drivecore import storage
from drivecore.scene import SAME_TIME_S, Scene
from rotr_tf.forecasts import Forecasts

MOST_FRAMES = 200

_OUR_NAME = re.compile(r"\d\d+_.*_[-\d.]+s\.(png|pdf|svg|gif)")


class Album:
    """Draws the first few forecasts that it is offered, in place of an earlier run's.

    Args:
        folder: Where they go.
        limit: How many pictures to draw at most.
        history_s: How much of the past they show.
        suffix: Their format.
        track_ids: The tracks that they are about, if not the usual ones.
        animate: Whether each scene gets an animation, and a picture of its middle frame.

    Attributes:
        files: How many it has written.
    """

    def __init__(
        self,
        folder: UPath,
        limit: int,
        history_s: float,
        suffix: str = "png",
        track_ids: Collection[str] = (),
        animate: bool = False,
    ) -> None:
        self._folder, self._history_s, self._suffix = folder, history_s, suffix
        self._track_ids, self._animate = list(track_ids), animate
        self._stills, self._limit = limit > 0, max(limit, animate)
        self._number = self.files = 0
        self._scene: Scene | None = None
        self._frames: list[Forecasts] = []
        self._spacing_s = 0.0
        self._earlier = [p.name for p in folder.glob("*") if _OUR_NAME.fullmatch(p.name)]
        if self._limit or folder.is_dir():
            storage.claim(folder, self._earlier if self._limit else [])

    def discard_earlier(self) -> None:
        """Deletes the pictures of an earlier run."""
        for name in self._earlier:
            storage.discard(self._folder / name)

    def offer(self, scene: Scene, forecasts: Forecasts) -> None:
        """Takes the forecasts of one moment. Those of a scene must come together."""
        if scene is not self._scene or not self._animate:
            self.flush()
        shown = not self._track_ids or np.isin(forecasts.track_ids, self._track_ids).any()
        if self._number >= self._limit or not shown:
            return
        since_s = abs(forecasts.now_s[0] - self._frames[-1].now_s[0]) if self._frames else np.inf
        if since_s > self._spacing_s - SAME_TIME_S:
            self._scene = scene
            self._frames.append(forecasts)
        if len(self._frames) > MOST_FRAMES:  # So a long recording is shown whole, in longer steps.
            self._frames = self._frames[::2]
            self._spacing_s = np.abs(np.diff([frame.now_s[0] for frame in self._frames])).min()

    def flush(self) -> None:
        """Draws what is waiting."""
        scene, frames = self._scene, sorted(self._frames, key=lambda frame: frame.now_s[0])
        self._scene, self._frames, self._spacing_s = None, [], 0.0
        if scene is None:
            return
        from drivecore import images
        from rotr_tf.plots import animation, scenes

        # An id comes from a file, so it must not decide where we write.
        stem = f"{self._number:02d}_" + re.sub(r"[^A-Za-z0-9_-]+", "_", scene.scene_id)[:80]
        history_s, track_ids = self._history_s, self._track_ids
        if self._stills:
            middle = frames[len(frames) // 2]
            figure = scenes.forecast_figure(scene, middle, history_s=history_s, tracks=track_ids)
            images.save_figure(
                figure, self._folder / f"{stem}_{middle.now_s[0]:.1f}s.{self._suffix}"
            )
        if self._animate:
            span = f"{frames[0].now_s[0]:.1f}-{frames[-1].now_s[0]:.1f}s"
            shots = animation.shots(scene, frames, history_s=history_s, tracks=track_ids)
            images.save_gif(shots, self._folder / f"{stem}_{span}.gif")
        self._number += 1
        self.files += self._stills + self._animate
