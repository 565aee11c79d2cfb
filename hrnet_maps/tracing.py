"""What tracing one sweep gives. Needs no TensorFlow."""

import dataclasses

from drivecore.arrays import FloatArray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Tracing:
    """Lane boundaries, and how the model came by them.

    Positions are metres in the sensor's frame: x forward, y left. Each boundary comes from one step
    of the counting network, whose `attention` and start are listed with it.

    Attributes:
        boundaries: From left to right, each [point, xy] from near to far.
        confidences: [boundary] from 0 to 1.
        attention: [boundary, row, column] probability of each starting region. The regions tile
            the bird's-eye image evenly: row 0 is the farthest, column 0 the leftmost.
        starts_xy: [boundary, xy] centres of the regions that were chosen.
        sweep_id: Of the sweep that was traced.
        view_m: How far the model looked ahead, and to each side.
    """

    boundaries: list[FloatArray]
    confidences: FloatArray
    attention: FloatArray
    starts_xy: FloatArray
    sweep_id: str = ""
    view_m: tuple[float, float] = (48.0, 24.0)

    def __repr__(self) -> str:
        starts = ", ".join(f"{line[0, 1]:+.1f}" for line in self.boundaries)
        found = (
            f"{len(self.boundaries)} boundaries, from y = {starts} m" if starts else "no boundary"
        )
        return f"<Tracing of {self.sweep_id or 'an image'}: {found}>"
