"""Named regions on a sagittal grid."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.geometry import Grid, Mask, Points

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Outlines:
    labels: NDArray[np.uint8]
    """(slice, row, column). 0 is nothing, and n is `names[n - 1]`."""
    grid: Grid
    names: tuple[str, ...]
    """Bodies, discs and `canal`. Input may also have `vertebrae` and `discs` without levels, and whole vertebrae."""

    @classmethod
    def from_masks(cls, masks: Mapping[str, Mask], grid: Grid) -> "Outlines":
        """Where masks overlap, bodies win over discs, and discs over the canal."""
        names = tuple(masks)
        labels = np.zeros(grid.shape, np.uint8)
        for name in sorted(names, key=_precedence):
            labels[masks[name]] = names.index(name) + 1
        return cls(labels, grid, names)

    @cached_property
    def boxes(self) -> dict[str, Box]:
        """The bounding box of each region that has any voxel."""
        used = np.flatnonzero(self.labels.max(axis=(1, 2)))
        if not len(used):
            return {}
        # find_objects is slow on empty space, so it gets only the part that holds anything.
        shadow = self.labels[used[0] : used[-1] + 1].max(axis=0)
        spans = [used, np.flatnonzero(shadow.any(axis=1)), np.flatnonzero(shadow.any(axis=0))]
        part = tuple(slice(int(span[0]), int(span[-1]) + 1) for span in spans)
        found = ndimage.find_objects(self.labels[part], len(self.names))
        return {
            name: tuple(slice(axis.start + at.start, axis.stop + at.start) for axis, at in zip(box, part, strict=True))
            for name, box in zip(self.names, found, strict=True)
            if box
        }

    def __contains__(self, name: str) -> bool:
        return name in self.boxes

    @property
    def bodies(self) -> list[str]:
        return anatomy.head_to_foot(filter(anatomy.is_body, self.boxes))

    @property
    def discs(self) -> list[str]:
        return anatomy.head_to_foot(filter(anatomy.is_disc, self.boxes))

    def label(self, name: str) -> int:
        """A region's value in `labels`. No voxel has that of a name that isn't there."""
        return self.names.index(name) + 1 if name in self.names else -1

    def mask(self, name: str, where: int | Box | slice = slice(None)) -> Mask:
        """One region, in the whole stack or in `labels[where]`. It is empty for a name that isn't there."""
        return self.labels[where] == self.label(name)

    def digest(self, name: str) -> int:
        """Of a region's shape. It stays the same through renaming, cropping and saving."""
        mask = self.mask(name, self.boxes[name])
        return zlib.crc32(repr(mask.shape).encode() + mask.tobytes())

    def corners(self) -> Points:
        """(8, 3) in LPS: those of the box round all the regions, of which there must be one."""
        edges = np.array([[(axis.start - 0.5, axis.stop - 0.5) for axis in box] for box in self.boxes.values()])
        corners = np.stack(np.meshgrid(*zip(edges[..., 0].min(0), edges[..., 1].max(0), strict=True)), -1)
        return self.grid.to_patient(corners.reshape(-1, 3))

    def renamed(self, changes: Mapping[str, str | None]) -> "Outlines":
        """Give regions new names. None drops a region, and regions of one name merge."""
        wanted = [changes.get(name, name) for name in self.names]
        names = tuple(dict.fromkeys(name for name in wanted if name))
        if names == self.names:
            return self
        if len(names) == len(wanted):
            return Outlines(self.labels, self.grid, names)
        values = np.array([0, *(names.index(name) + 1 if name else 0 for name in wanted)], np.uint8)
        return Outlines(values[self.labels], self.grid, names)

    def on(self, grid: Grid) -> "Outlines":
        """The same regions on another grid, matched in patient space."""
        if grid is self.grid:
            return self
        if grid.matches(self.grid):
            same = Outlines(self.labels, grid, self.names)
            vars(same)["boxes"] = self.boxes  # costly to find on a large volume
            return same
        labels = np.zeros(grid.shape, np.uint8)
        if self.boxes:
            reach = grid.to_index(self.corners())
            start = np.clip(np.floor(reach.min(0)).astype(int), 0, grid.shape)
            stop = np.clip(np.ceil(reach.max(0)).astype(int) + 1, 0, grid.shape)
            mapping = grid.index_map(self.grid)
            # The nudge settles voxels that lie exactly between two others the same way, whatever the rounding.
            offset = mapping[:3, :3] @ start + mapping[:3, 3] + 1e-3
            part = labels[tuple(map(slice, start, stop))]
            if part.size:
                part[...] = ndimage.affine_transform(
                    self.labels, mapping[:3, :3], offset, part.shape, order=0, mode="grid-constant"
                )
        return Outlines(labels, grid, self.names)


@dataclass(frozen=True)
class Outlined:
    """Outlines, with how they came about and what is unsure in them."""

    outlines: Outlines
    concerns: tuple[Concern, ...] = ()
    by_network: bool = False


def _precedence(name: str) -> int:
    if name == anatomy.CANAL:
        return 0
    return 1 if anatomy.is_disc(name) or name == anatomy.UNNAMED_DISCS else 2
