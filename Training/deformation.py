"""Simulated disease on real slices, as warps of the sampling grid."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Grid = NDArray[np.float32]
"""(2, rows, columns): for each output pixel, the row and column of the source to read."""

COLLAPSE_SHAPES = ("wedge", "biconcave", "crush")


@dataclass(frozen=True)
class BodyBox:
    """The tilted rectangle that a body fills, in pixels."""

    centre: NDArray[np.float32]
    down: NDArray[np.float32]
    back: NDArray[np.float32]
    half_height: float
    half_depth: float

    @classmethod
    def around(cls, mask: NDArray[np.bool_]) -> "BodyBox":
        points = np.argwhere(mask).astype(np.float32)
        centre = points.mean(axis=0)
        tilts = np.radians(np.arange(-30, 50, 3, dtype=np.float32))
        downs, backs = np.stack([np.cos(tilts), np.sin(tilts)]), np.stack([-np.sin(tilts), np.cos(tilts)])
        best = np.argmin(np.ptp(points @ downs, axis=0) * np.ptp(points @ backs, axis=0))
        down, back = downs[:, best], backs[:, best]
        # A uniform bar reaches the square root of 3 standard deviations from its centre.
        return cls(centre, down, back, float((points @ down).std() * 3**0.5), float((points @ back).std() * 3**0.5))

    def local(self, grid: Grid) -> tuple[Grid, Grid]:
        rows, columns = grid[0] - self.centre[0], grid[1] - self.centre[1]
        return rows * self.down[0] + columns * self.down[1], rows * self.back[0] + columns * self.back[1]


def collapse(grid: Grid, body: BodyBox, shape: str, loss: float, upper_share: float = 0.5, settle: float = 1) -> Grid:
    """Take the share `loss` from a body's height: at the front, in the middle, or all over.

    `upper_share` of the loss falls on the upper endplate. With `settle` 1 the neighbours close up; with 0 they stay
    where they are and the discs fill the gap.
    """
    along, across = body.local(grid)
    depth = np.clip(across / body.half_depth, -1, 1)
    profile = {
        "wedge": np.minimum(0.55 - 0.55 * depth, 1),
        "biconcave": 1 - 0.9 * depth**2,
        "crush": np.ones_like(depth),
        "plate": 1 - 0.1 * depth**2 - 0.3 * depth.clip(0) ** 2,  # the back wall keeps some height
    }[shape]
    half = body.half_height
    lost = 2 * half * loss * profile
    settled = 2 * half * loss * settle * float({"wedge": 0.4, "biconcave": 0.15, "crush": 1, "plate": 0.8}[shape])
    top, bottom = -half + upper_share * lost, half - (1 - upper_share) * lost
    inside = (np.clip(along, top, bottom) - top) / (bottom - top)
    outside = np.maximum(top - along, along - bottom).clip(0)
    fade = np.clip(1 - outside / (0.75 * half + 0.6 * lost), 0, 1)
    fade *= np.clip(2 - np.abs(across) / body.half_depth, 0, 1)
    shift = (inside - upper_share) * (lost * fade + settled * (1 - fade))
    return (grid + shift * body.down[:, None, None]).astype(np.float32)


def push(grid: Grid, centre: NDArray[np.float32], offset: NDArray[np.float32], radius: float) -> Grid:
    """Move the tissue round `centre` by `offset`: a protruding disc, or a bowed back wall."""
    squared = (grid[0] - centre[0] - offset[0]) ** 2 + (grid[1] - centre[1] - offset[1]) ** 2
    return (grid - offset[:, None, None] * np.exp(-squared / (2 * radius**2))).astype(np.float32)
