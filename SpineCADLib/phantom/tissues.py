"""Paint the phantom's slices, tissue by tissue, in T1 and T2 at once."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.phantom.column import Vertebra

PIXEL_MM = 0.7
SHAPE = (440, 320)

Field = NDArray[np.floating]
Box = tuple[slice, slice]
Signal = tuple[float, float]
_ALL: Box = (slice(None), slice(None))

FAT, MUSCLE, GUT, BLOOD = (880, 720), (230, 130), (260, 300), (110, 70)
FLUID, NERVE, LIGAMENT, CORTEX = (130, 980), (300, 330), (170, 90), (70, 45)
MARROW, TUMOUR = (520, 360), (190, 250)
ANNULUS, NUCLEUS, DRY_NUCLEUS = (215, 85), (250, 560), (235, 170)
HERNIATED_BELOW = "L4"
_HALF_WIDTH_MM = 23
_CANAL_HALF_WIDTH_MM = 11.5


class Painter:
    def __init__(
        self, column: list[Vertebra], herniation_left_mm: float, stenosis: bool, rng: np.random.Generator
    ) -> None:
        self.column, self.herniation_left_mm, self.stenosis = column, herniation_left_mm, stenosis
        self.places = np.indices(SHAPE, np.float32) * PIXEL_MM
        self.grain, self.blotch, self.loops = (texture(rng, size) for size in (0.8, 3, 13))
        self.streaks = texture(rng, (14, 1.2))
        self.behind = self._distance_behind_walls()
        self.image = np.zeros((2, *SHAPE), np.float32)

    def paint(self, left_mm: float) -> Field:
        """(2, row, column): the slice that lies `left_mm` to the left of the midline."""
        self.image = np.zeros_like(self.image)
        self._soft_tissue(left_mm)
        self._canal(left_mm)
        for upper, lower in pairwise(self.column):
            self._disc(upper, lower, left_mm)
        for vertebra in self.column:
            self._arch(vertebra, left_mm)
            self._body(vertebra, left_mm)
        return self.image * (0.45 + 0.65 * self.places[1] / self.places[1].max())  # the coil lies behind the back

    def sac_section(self, rows: Field) -> tuple[Field, Field, Field]:
        """The sac's middle behind the walls, its half depth and its half width. A stenosis presses from behind."""
        narrowest = next(each for each in self.column if each.name == HERNIATED_BELOW).disc_edge[0]
        squeeze = self.stenosis * np.exp(-(((rows - float(narrowest)) / 11) ** 2))
        taper = np.clip((self.column[-3].wall_middle[0] - rows) / 22, -0.3, 1)
        return 8.2 - 2 * squeeze, (7.2 - 2 * squeeze) * taper, _CANAL_HALF_WIDTH_MM - 4.5 * squeeze

    def herniation_reach(self, left_mm: Field | float) -> Field:
        return 7.5 * np.exp(-(((left_mm - self.herniation_left_mm) / 7) ** 2))

    def _fill(self, box: Box, inside_mm: Field, signal: Signal, grain: Field | float = 0.0) -> None:
        fill(self.image[:, *box], inside_mm, signal, grain)

    def _distance_behind_walls(self) -> Field:
        walls = np.array([vertebra.wall_middle for vertebra in self.column])
        walls = np.vstack([walls[0] + (-40, 2), walls, walls[-1] + (50, 8)])
        line = ndimage.gaussian_filter1d(np.interp(self.places[0, :, 0], *walls.T), 7, mode="nearest")
        behind = self.places[1] > line[:, None]
        distance = ndimage.distance_transform_edt(behind) - ndimage.distance_transform_edt(~behind)
        return (ndimage.gaussian_filter(distance, 2) * PIXEL_MM).astype(np.float32)

    def _local(self, vertebra: Vertebra, reach_mm: float) -> tuple[Box, Field, Field]:
        """The pixels round a vertebra, and their distances down and back from the middle of its back wall."""
        centre = np.array(vertebra.wall_middle)
        rows, columns = (
            slice(max(0, int((at - reach_mm) / PIXEL_MM)), int((at + reach_mm) / PIXEL_MM)) for at in centre
        )
        down, back = self._offsets(vertebra, (rows, columns))
        return (rows, columns), down, back

    def _offsets(self, vertebra: Vertebra, box: Box) -> Field:
        offsets = self.places[:, *box] - np.array(vertebra.wall_middle, np.float32)[:, None, None]
        return np.tensordot(vertebra.axes.astype(np.float32), offsets, 1)

    def _soft_tissue(self, left_mm: float) -> None:
        rows, columns = self.places
        skin = 192 - 16 * np.exp(-(((rows - 160) / 70) ** 2)) + 14 / (1 + np.exp((240 - rows) / 18)) - columns
        shifted = np.cos(left_mm / 25) * self.loops + np.sin(left_mm / 25) * self.loops[::-1]
        shifted = shifted.astype(np.float32)
        self._fill(_ALL, skin, FAT, 0.04 * self.blotch)
        self._fill(_ALL, np.minimum(7 * (shifted + 0.5), -self.behind - 50), GUT, 0.22 * self.blotch)
        aorta = 8 - np.hypot(self.behind + 45, 0.6 * (left_mm - 6))
        self._fill(_ALL, aorta - np.maximum(rows - 150, 0) ** 2 / 150, BLOOD, 0.2 * self.streaks)
        self._fill(_ALL, np.minimum(self.behind - 14, skin - 17), MUSCLE, 0.9 * np.maximum(self.streaks, 0))
        psoas = np.minimum(abs(left_mm) - 21 - np.abs(self.behind + 16) / 4, 230 - rows)
        self._fill(_ALL, psoas, MUSCLE, 0.15 * self.streaks)

    def _canal(self, left_mm: float) -> None:
        if abs(left_mm) >= _CANAL_HALF_WIDTH_MM:
            return
        rows = self.places[0]
        middle, half_depth, half_width = self.sac_section(rows[:, :1])
        sac = half_depth * np.sqrt((1 - (left_mm / half_width) ** 2).clip(0)) - np.abs(self.behind - middle)
        thickening = (self.behind > middle) * (_CANAL_HALF_WIDTH_MM - half_width)
        self._fill(_ALL, sac + 0.7 + thickening, LIGAMENT)
        self._fill(_ALL, sac, FLUID, 0.02 * self.grain)
        cord = np.interp(rows, (0, 55, 105), (3.3, 3.8, -0.5)) - np.hypot(self.behind - 9, left_mm * 0.7)
        self._fill(_ALL, cord.astype(np.float32), NERVE, 0.04 * self.grain)
        for place in (10.2, 12.6):
            root = 0.5 - np.abs(self.behind - place + abs(left_mm) / 4 + 0.5 * self.loops)
            self._fill(_ALL, np.minimum(root, np.minimum(rows - 75, sac)), (240, 560))

    def _body(self, vertebra: Vertebra, left_mm: float) -> None:
        box, down, back = self._local(vertebra, 44)
        inside = np.minimum(_half_height(vertebra, back) - np.abs(down), _between_walls(vertebra, down, back, left_mm))
        self._fill(box, inside + 0.7, CORTEX)
        signal = TUMOUR if vertebra.wall_bow > 0 else MARROW
        self._fill(box, inside - 0.2, signal, 0.05 * self.grain[box] + 0.04 * self.blotch[box])

    def _disc(self, upper: Vertebra, lower: Vertebra, left_mm: float) -> None:
        box, down, back = self._local(upper, 56)
        lower_down, lower_back = self._offsets(lower, box)
        below, above = down - _half_height(upper, back), -lower_down - _half_height(lower, lower_back)
        share = np.clip(below / np.maximum(below + above, 0.1), 0, 1)
        across, rounding = back + share * (lower_back - back), 4 * share * (1 - share)
        front, rear = _walls((upper.depth + lower.depth) / 2 + 1.5 * (lower.name == "S1"), left_mm)
        bulge = 0 if upper.is_sacral else rounding
        inside = np.minimum(
            np.minimum(below, above) + 0.5, np.minimum(across - front + 1.6 * bulge, rear + 0.8 * bulge - across)
        )
        herniated = upper.name == HERNIATED_BELOW
        reach = self.herniation_reach(left_mm) if herniated else 0
        if reach > 1:
            lump = 1 - np.hypot((below - above) / 2 / (3.4 + reach / 3.5), (across - reach / 4) / (0.75 * reach))
            inside = np.maximum(inside, 4 * lump)
        self._fill(box, inside, ANNULUS, 0.1 * self.grain[box])
        if not upper.is_sacral:
            core = np.minimum(np.minimum(below, above) - 1.3, np.minimum(across - front - 5, rear - 4 - across) / 4)
            cleft = -0.35 * np.exp(-(((share - 0.5) / 0.1) ** 2))
            self._fill(box, core * 0.5, DRY_NUCLEUS if herniated else NUCLEUS, cleft + 0.08 * self.blotch[box])

    def _arch(self, vertebra: Vertebra, left_mm: float) -> None:
        """The spinous process on the midline, the lamina beside it, and the pedicle further out."""
        box, down, back = self._local(vertebra, 62)
        if vertebra.is_sacral and abs(left_mm) < _CANAL_HALF_WIDTH_MM:
            bone = 3 * (1 - np.hypot(down / 14, (back - vertebra.depth / 3 - 9) / 3))
        elif abs(left_mm) < _CANAL_HALF_WIDTH_MM:
            self._fill(box, 4 * (1 - np.hypot((down - 24) / 9, (back - 23) / 4.5)), LIGAMENT, 0.2 * self.grain[box])
            if abs(left_mm) < 5:
                self._fill(box, 2 * (1 - np.hypot((down - 20) / 8, (back - 18.5) / 2.5)), FAT)
            length = 16 if abs(left_mm) < 3 else 5.5
            bone = 6 * (1 - np.hypot((down - 5 - 0.25 * (back - 20)) / 8.5, (back - 17.5 - length) / length))
        else:
            pedicle = 5 * (1 - np.hypot((down + 5) / 6, (back - 8) / 16))
            bone = np.maximum(pedicle, 5 * (1 - np.hypot((down - 5) / 15, (back - 22) / 6))) - max(0, abs(left_mm) - 17)
        self._fill(box, bone + 0.8, CORTEX)
        self._fill(box, bone, MARROW, 0.08 * self.grain[box] - 0.1)


def fill(image: Field, inside_mm: Field, signal: Signal, grain: Field | float = 0.0) -> None:
    """Paint a (2, row, column) image where `inside_mm`, the distance from the tissue's edge, is positive."""
    cover = np.clip(inside_mm / PIXEL_MM + 0.5, 0, 1)
    image += cover * (np.array(signal, np.float32)[:, None, None] * (1 + grain) - image)


def texture(rng: np.random.Generator, size: float | tuple[float, float], shape: tuple[int, int] = SHAPE) -> Field:
    noise = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), size)
    return noise / noise.std()


def _half_height(vertebra: Vertebra, back: Field) -> Field:
    curve = np.polyfit((-vertebra.depth, -vertebra.depth / 2, 0), vertebra.heights, 2).astype(np.float32)
    return np.polyval(curve, np.clip(back, -vertebra.depth, 0)) / 2


def _walls(depth: float, left_mm: float) -> tuple[float, float]:
    """Where the front and back walls cross a slice. Beyond the body's side they pass each other."""
    outward = abs(left_mm) / _HALF_WIDTH_MM
    return -depth * (1 - 0.6 * outward**3), -0.4 * depth * outward**8


def _between_walls(vertebra: Vertebra, down: Field, back: Field, left_mm: float) -> Field:
    front, rear = _walls(vertebra.depth, left_mm)
    waist = np.clip(1 - (2 * down / vertebra.heights[2]) ** 2, 0, 1)
    taper = 0.33 * down if vertebra.name == "S1" else 0
    return np.minimum(back - front - 1.8 * waist - taper, rear + vertebra.wall_bow * waist - back)
