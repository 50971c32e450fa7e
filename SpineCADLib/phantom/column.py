"""The phantom's column of vertebrae, in mm."""

from dataclasses import dataclass, replace

import numpy as np

from SpineCADLib.core.geometry import Points


@dataclass(frozen=True)
class Vertebra:
    name: str
    tilt_degrees: float
    heights: tuple[float, float, float]
    """Front, middle and back."""
    depth: float
    disc_below: float
    """The height of the disc below, at its back edge."""
    wall_bow: float = -1.0
    wall_middle: tuple[float, float] = (0, 0)
    """The middle of the line between the back corners, as (row, column)."""

    @property
    def axes(self) -> Points:
        """(2, 2): the directions down and back."""
        tilt = np.radians(self.tilt_degrees)
        return np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])

    @property
    def disc_edge(self) -> Points:
        """The middle of the back edge of the disc below."""
        return self.wall_middle + self.axes[0] * (self.heights[2] + self.disc_below) / 2

    @property
    def is_sacral(self) -> bool:
        return self.name[0] == "S"


_VERTEBRAE = (
    Vertebra("T10", -6, (21, 20, 23), 28, 4),
    Vertebra("T11", -9, (22, 21, 24), 29, 4.5),
    Vertebra("T12", -11, (24, 23, 26), 30, 5),
    Vertebra("L1", -15, (16.5, 17.5, 26.5), 32, 6),
    Vertebra("L2", -15, (27, 25.5, 27.5), 33, 6.5),
    Vertebra("L3", -7, (17, 15, 18.5), 34, 7, wall_bow=4.5),
    Vertebra("L4", 2, (27.5, 25.5, 26), 34, 6.5),
    Vertebra("L5", 18, (28.5, 25, 23), 34, 5.5),
    Vertebra("S1", 46, (31, 27, 24), 29, 2),
    Vertebra("S2", 56, (24, 23, 22), 19, 1.5),
    Vertebra("S3", 46, (20, 20, 20), 15, 1.2),
    Vertebra("S4", 28, (17, 17, 18), 12, 1.2),
)


def stack_column() -> list[Vertebra]:
    """Hang each vertebra from the bottom back corner of the one above."""
    corner, column = np.array([-14.0, 128.0]), []
    for vertebra in _VERTEBRAE:
        down = vertebra.axes[0]
        middle = corner + down * vertebra.heights[2] / 2
        column.append(replace(vertebra, wall_middle=tuple(middle)))
        corner = middle + down * (vertebra.heights[2] / 2 + vertebra.disc_below)
    return column
