"""Augmented training crops for the outline network."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.inference.contrast import standardise_locally
from Training.deformation import COLLAPSE_SHAPES, BodyBox, Grid, collapse, push
from Training.outline_labels import BACKGROUND, BODY, CANAL, DISC, LabelledSlice
from Training.scanner_variation import smooth_noise, vary_scanner

CROP = (224, 128)
HIGHEST_RANK = 7
"""T12 and all above it share one class."""
MIRRORED_RANK = 8
"""The class of a body that is upside down or back to front."""

_OFFSETS_MM = (np.indices(CROP) - np.array(CROP)[:, None, None] / 2).astype(np.float32)


def _lowest_disc(labelled: LabelledSlice) -> BodyBox | None:
    near_sacrum, near_l5 = (
        ndimage.maximum_filter(labelled.rank == rank, int(24 / labelled.pixel_mm)) for rank in (1, 2)
    )
    disc = (labelled.allowed == DISC) & near_sacrum & near_l5
    return BodyBox.around(disc) if disc.sum() > 100 else None


class Sampler:
    """Draws crops from one slice."""

    def __init__(self, labelled: LabelledSlice) -> None:
        self.slice = labelled
        self.spine = np.argwhere(np.isin(labelled.allowed, (BODY, DISC)))[::50]
        ranks = [rank for rank in np.unique(labelled.rank) if rank > 1 and (labelled.rank == rank).sum() > 200]
        self.bodies = {int(rank): BodyBox.around(labelled.rank == rank) for rank in ranks}
        self.lowest_disc = _lowest_disc(labelled)

    def draw(self, rng: np.random.Generator) -> tuple[NDArray[np.float32], NDArray[np.uint8], NDArray[np.uint8]]:
        grid, collapsed = self._diseased(self.view(rng), rng)
        image = ndimage.map_coordinates(self.slice.image, grid, order=1)
        row, column = np.rint(grid).astype(np.intp)
        height, width = self.slice.image.shape
        seen = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        if rng.random() < 0.15:  # a narrow or short view
            seen[: rng.integers(60)] = seen[CROP[0] - rng.integers(1, 60) :] = False
            seen[:, : rng.integers(25)] = seen[:, CROP[1] - rng.integers(1, 25) :] = False
        pixel = row.clip(0, height - 1), column.clip(0, width - 1)
        allowed = np.where(seen, self.slice.allowed[pixel], BACKGROUND).astype(np.uint8)
        rank = self.slice.rank[pixel] * seen
        image = vary_scanner(self._retinted(image, allowed, rank, collapsed, rng), rng) * seen
        rank = np.minimum(rank, HIGHEST_RANK)
        if rng.random() < 0.05:
            axes = [(0,), (1,), (0, 1)][rng.integers(3)]
            mirrored = ((allowed == BODY) * MIRRORED_RANK).astype(np.uint8)
            image, allowed, rank = (np.flip(array, axes) for array in (image, allowed, mirrored))
        return standardise_locally(image), allowed, rank

    def view(self, rng: np.random.Generator) -> Grid:
        anchor = self.spine[rng.integers(len(self.spine))]
        middle = self.spine.mean(axis=0)
        centre = middle + (anchor - middle) * (0.8, 0.3) + rng.normal((12, 8), (10, 13)) / self.slice.pixel_mm
        if rng.random() < 0.06:  # anywhere else, so that bowel and muscle are learnt as background
            centre = rng.uniform(0.15, 0.85, 2) * self.slice.image.shape
        angle = rng.normal(0, 0.16)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        scale = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.07, 2)) / self.slice.pixel_mm
        grid = np.tensordot(turn * scale, _OFFSETS_MM, 1) + centre[:, None, None]
        if rng.random() < 0.5:
            grid += np.stack([smooth_noise(CROP, 5, rng) for _ in range(2)]) * rng.uniform(0, 4)
        return grid.astype(np.float32)

    def _diseased(self, grid: Grid, rng: np.random.Generator) -> tuple[Grid, list[int]]:
        count = min(len(self.bodies), rng.choice(3, p=(0.55, 0.33, 0.12)))
        collapsed = [int(rank) for rank in rng.permutation(list(self.bodies))[:count]]
        for body in (self.bodies[rank] for rank in collapsed):
            shape = COLLAPSE_SHAPES[rng.integers(3)]
            grid = collapse(grid, body, shape, rng.uniform(0.2, 0.85), rng.uniform(0.3, 1), rng.uniform(0.3, 1))
            if rng.random() < 0.4:
                wall = body.centre + body.back * body.half_depth
                grid = push(grid, wall, body.back * body.half_depth * rng.uniform(0.1, 0.35), body.half_height * 0.55)
        if self.bodies and rng.random() < 0.25:
            body = self.bodies[int(rng.choice(list(self.bodies)[:3]))]
            rim = body.centre + body.back * body.half_depth + body.down * body.half_height * 1.25
            grid = push(grid, rim, body.back * body.half_depth * rng.uniform(0.1, 0.3), body.half_height * 0.35)
        if self.lowest_disc and rng.random() < 0.2:  # as under a sacralised L5
            grid = collapse(grid, self.lowest_disc, ("wedge", "crush")[rng.integers(2)], rng.uniform(0.25, 0.6))
        return grid, collapsed

    @staticmethod
    def _retinted(
        image: NDArray[np.float32],
        allowed: NDArray[np.uint8],
        rank: NDArray[np.uint8],
        collapsed: list[int],
        rng: np.random.Generator,
    ) -> NDArray[np.float32]:
        """Darken or mottle marrow, and change the tissues' contrast to each other."""
        gain = np.ones(CROP, np.float32)
        if rng.random() < 0.35:
            for tissue in (BODY, DISC, CANAL):
                gain[allowed == tissue] = np.exp(rng.normal(0, 0.3))
        diseased = [value for value in collapsed if rng.random() < 0.5]
        if rng.random() < 0.2:
            diseased += list(rng.integers(1, 9, rng.integers(1, 4)))
        if diseased:
            mottle = np.exp(smooth_noise(CROP, 22, rng) * rng.uniform(0, 0.45))
            for value in diseased:
                gain[rank == value] = mottle[rank == value] * rng.uniform(0.25, 0.85)
        return image * ndimage.uniform_filter(gain, 3)
