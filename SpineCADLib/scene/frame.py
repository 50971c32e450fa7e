"""The one place where the scene's coordinates (RAS, ijk) become the library's (LPS, slice-row-column)."""

from dataclasses import dataclass, field

import numpy as np

from SpineCADLib.core.geometry import Grid, Points
from SpineCADLib.scene.nodes import Matrix

_REVERSED_AXES = [2, 1, 0, 3]


@dataclass(frozen=True, eq=False)
class Frame:
    to_patient: Matrix = field(default_factory=lambda: np.diag([-1.0, -1, 1, 1]))
    """From the scene's world. For a picture, which Slicer lays flat, it also stands the picture upright."""
    sized: bool = True

    @classmethod
    def placing(cls, ijk_to_world: Matrix, grid: Grid) -> "Frame":
        """The frame in which a volume has the given grid."""
        return cls(grid.affine @ np.linalg.inv(ijk_to_world[:, _REVERSED_AXES]), grid.sized)

    def grid(self, shape: tuple[int, ...], ijk_to_world: Matrix) -> Grid:
        slices, rows, columns = shape[:3]
        return Grid((slices, rows, columns), self.to_patient @ ijk_to_world[:, _REVERSED_AXES], self.sized)

    def ijk_to_world(self, grid: Grid) -> Matrix:
        return np.linalg.solve(self.to_patient, grid.affine[:, _REVERSED_AXES])

    def patient(self, world: Points) -> Points:
        return moved(world, self.to_patient)

    def world(self, patient: Points) -> Points:
        return moved(patient, np.linalg.inv(self.to_patient))


def moved(points: Points, matrix: Matrix) -> Points:
    return points @ matrix[:3, :3].T + matrix[:3, 3]
