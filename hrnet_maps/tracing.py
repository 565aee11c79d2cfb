"""What tracing one sweep gives. Needs no TensorFlow."""

import dataclasses

from drivecore.arrays import FloatArray


@dataclasses.dataclass(frozen=True, eq=False)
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
    """

    boundaries: list[FloatArray]
    confidences: FloatArray
    attention: FloatArray
    starts_xy: FloatArray
