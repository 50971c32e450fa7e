"""Paint the phantom's axial slices. They cut the same sac and the same herniation as its sagittal ones."""

import numpy as np
from scipy import ndimage

from SpineCADLib.core.geometry import Points, axes_along, unit
from SpineCADLib.phantom import tissues
from SpineCADLib.phantom.column import Vertebra
from SpineCADLib.phantom.tissues import CORTEX, FAT, LIGAMENT, MARROW, MUSCLE, PIXEL_MM, Field, Painter, fill

SHAPE = (176, 177)
_BACK, _LEFT = (np.indices(SHAPE, np.float32) - np.array([[[84]], [[88]]], np.float32)) * PIXEL_MM
_ASIDE = np.abs(_LEFT)
_ROOTS = ((0.55, 0.15), (0.5, 0.42), (0.15, 0.3), (0.1, 0.62), (-0.35, 0.68))
"""Behind and beside the sac's middle, as shares of its half depth and half width."""


class AxialBlock:
    """Slices that are angled to the disc between two vertebrae."""

    def __init__(self, painter: Painter, upper: Vertebra, lower: Vertebra, rng: np.random.Generator) -> None:
        self.painter, self.depth = painter, (upper.depth + lower.depth) / 2
        self.is_herniated = upper.name == tissues.HERNIATED_BELOW
        self.taper_mm = 2.5 * lower.is_sacral  # as in the sagittal slices, where the last ligament covers that much
        self.axes = axes_along(unit(upper.axes[0] + lower.axes[0]))
        self.back_edge = upper.disc_edge
        self.grain, self.streaks = tissues.texture(rng, 0.8, SHAPE), tissues.texture(rng, (3, 1.5), SHAPE)

    def place(self, down_mm: float, row: float | Field, column: float) -> Points:
        """A pixel's place: down and back in the sagittal plane, and to the left."""
        back = np.asarray(row)[..., None] * PIXEL_MM + _BACK[0, 0]
        sagittal = self.back_edge + down_mm * self.axes[0] + back * self.axes[1]
        return np.insert(sagittal, 2, column * PIXEL_MM + _LEFT[0, 0], axis=-1)

    def disc(self, down_mm: float) -> Field:
        """The distance inside the disc, in mm."""
        radius, fullness = self.depth / 2 + 0.8, self.is_herniated * np.sqrt(1 - (down_mm / 5.5) ** 2)
        offset = _BACK + self.depth / 2
        offset = np.where(
            offset > 0, offset * radius / (radius + 0.9 * fullness * self.painter.herniation_reach(_LEFT)), offset
        )
        inside = radius * (1 - (np.abs(offset / radius) ** 2.4 + (_ASIDE / 24) ** 2.4) ** (1 / 2.4))
        foraminal = 12 * (fullness - np.hypot((_BACK + 4) / 14.5, (_LEFT - 17) / 12))
        return np.maximum(inside, foraminal)

    def sac(self, down_mm: float) -> tuple[Field, Field, Field]:
        """The distance inside the sac, and each pixel's place in it as shares of its half depth and half width."""
        places = self.place(down_mm, np.arange(SHAPE[0], dtype=float), 0)[:, :2, None]
        behind = ndimage.map_coordinates(self.painter.behind, places.swapaxes(0, 1) / PIXEL_MM, order=1, mode="nearest")
        middle, half_depth, half_width = self.painter.sac_section(places[96, 0])
        middle, half_depth = middle - self.taper_mm / 2, half_depth - self.taper_mm / 2
        back, aside = (behind - middle) / half_depth, _ASIDE / (half_width - self.taper_mm)
        return np.minimum(half_depth * (1 - np.hypot(back, aside)), -self.disc(down_mm)), back, aside

    def paint(self, down_mm: float) -> Field:
        """(2, row, column): T1 and T2 of the slice that lies `down_mm` below the disc's middle."""
        image, grain = np.zeros((2, *SHAPE), np.float32), 0.07 * self.grain
        fill(image, _BACK + 62, FAT, grain / 2)
        fill(image, _oval(-14, 42, 22, 17), MUSCLE, grain)
        fill(image, _oval(-43, 9, 6, 6), tissues.BLOOD)
        fill(image, _oval(43, 32, 21, 26), MUSCLE, 1.5 * np.maximum(self.streaks - 0.8, 0))
        fill(image, _oval(16, 54, 6, 16), MUSCLE, grain)

        sac, back, aside = self.sac(down_mm)
        lamina = np.minimum(3 - np.abs(_BACK - 32 + 0.85 * _ASIDE), 17 - _ASIDE)
        bone = np.maximum.reduce([lamina, _oval(16.5, 19.5, 8, 7), _oval(42, 0, 16, 3)])
        flava = np.minimum.reduce([_BACK - 25 + 1.9 * _ASIDE, 31 - 0.85 * _ASIDE - _BACK, 17 - _ASIDE, _BACK - 10.5])
        fill(image, flava + 2.5 * self.is_herniated, (260, 130), grain)
        fill(image, bone + 1, CORTEX)
        fill(image, bone, MARROW, grain)
        fill(image, np.minimum(0.8 - np.abs(_BACK - _ASIDE + 3), bone + 1), LIGAMENT)  # the facet joints
        fill(image, _oval(0, 27, 2.2, 5), tissues.NERVE)

        fill(image, sac + 0.7, CORTEX)
        fill(image, sac, (190, tissues.FLUID[1]), grain / 3)
        roots = np.max([0.13 - np.hypot(back - behind, 1.4 * (aside - beside)) for behind, beside in _ROOTS], axis=0)
        fill(image, np.minimum(7 * roots, sac), (240, 400))
        disc = self.disc(down_mm)
        fill(image, disc, CORTEX)
        fill(image, disc - 1, (290, tissues.ANNULUS[1]), grain)
        nucleus = tissues.DRY_NUCLEUS if self.is_herniated else tissues.NUCLEUS
        fill(image, _oval(-self.depth / 2, 0, 11, 16) / 8, MARROW if abs(down_mm) > 3.5 else (330, nucleus[1]), grain)
        return image * (0.86 + _BACK / 345)  # the coil lies behind the back


def _oval(back: float, aside: float, half_depth: float, half_width: float) -> Field:
    """The distance inside an oval on each side of the midline."""
    return min(half_depth, half_width) * (1 - np.hypot((_BACK - back) / half_depth, (_ASIDE - aside) / half_width))
