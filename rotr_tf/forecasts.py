"""What a forecaster returns."""

import dataclasses
from typing import NamedTuple, Self

from drivecore.arrays import BoolArray, FloatArray, IntArray, StrArray


class Modes(NamedTuple):
    """Forecasts in each target's own frame, the likeliest first. Shapes are as in `Forecasts`."""

    xy: FloatArray
    probability: FloatArray
    covariance: FloatArray | None = None
    heat_maps: FloatArray | None = None


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Forecasts:
    """Forecasts for targets of one scene, in the scene's frame. The likeliest mode is first.

    Attributes:
        tracks: [target] index into the scene's tracks.
        track_ids: [target] the source's own ids of those tracks.
        now_s: [target] the present, on the scene's clock.
        t_s: [step] seconds after the present.
        xy: [target, mode, step, xy] metres, float64.
        probability: [target, mode], summing to 1 for each target.
        covariance: [target, mode, step, 2, 2] square metres, from the Gaussian heads.
        heat_maps: [target, step, row, column] cell probabilities, from the grid head on request.
        world_from_cell: [target, 2, 3] takes (column, row, 1) of a cell to its centre's xy.
    """

    tracks: IntArray
    track_ids: StrArray
    now_s: FloatArray
    t_s: FloatArray
    xy: FloatArray
    probability: FloatArray
    covariance: FloatArray | None = None
    heat_maps: FloatArray | None = None
    world_from_cell: FloatArray | None = None

    def __len__(self) -> int:
        return len(self.tracks)

    def __repr__(self) -> str:
        ids = ", ".join([*self.track_ids[:5], *(["..."] if len(self) > 5 else [])])
        shape = f"{self.xy.shape[1]} modes of {len(self.t_s)} steps to {self.t_s[-1]:g} s"
        return f"<Forecasts for {len(self)} tracks ({ids}): {shape}>"

    def select(self, targets: IntArray | BoolArray) -> Self:
        """Returns the forecasts of some of the targets."""
        arrays = {name: value for name, value in vars(self).items() if name != "t_s"}
        chosen = {name: value[targets] for name, value in arrays.items() if value is not None}
        return dataclasses.replace(self, **chosen)
