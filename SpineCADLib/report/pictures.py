"""Parts of a scan to show, with the outlines that lie on them. Points are (row, column) in mm."""

import base64
import io
import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from SpineCADLib.core import anatomy
from SpineCADLib.core.geometry import Points
from SpineCADLib.core.landmarks import LOWER_ENDPLATE, UPPER_ENDPLATE, roi_list
from SpineCADLib.core.spine import Spine
from SpineCADLib.report.contours import contours

_MARGINS_MM = np.array([(-6.0, -26.0), (16.0, 52.0)])  # above and in front of the bodies; below and behind them
_CLOSE_UP_MM = 64.0
_CLOSE_UP_MARGINS_MM = np.array([(-6.0, -10.0), (6.0, 26.0)])  # room for a bulge in front, and the canal behind
_OUTLINE_STEP_MM = 1.2
_MARROW_GREY = 0.4


class Window(NamedTuple):
    low: float
    span: float
    gamma: float


@dataclass(frozen=True, eq=False)
class Picture:
    spine: Spine
    view: Points
    """(2, 2): the top left and bottom right corners. It may reach past the scan, which leaves room for the names."""
    rows: slice
    columns: slice
    depths: NDArray[np.float64]
    """For each row, the slice that it shows. Between two slices, it blends them."""
    fixed_window: Window | None = None

    @classmethod
    def midline(cls, spine: Spine) -> "Picture":
        """The whole spine, passing through each level's own midline slice."""
        count, *plane = spine.grid.shape
        levels = anatomy.head_to_foot([*spine.bodies, *spine.discs])
        if not levels:
            view = (np.array([(0, 0), plane]) - 0.5) * spine.grid.spacing[1:]
            return cls(spine, view, slice(0, plane[0]), slice(0, plane[1]), np.full(plane[0], float(count // 2)))
        points = spine.grid.to_plane(np.concatenate(list(spine.landmarks.values())))
        view = np.stack([points.min(axis=0), points.max(axis=0)]) + _MARGINS_MM
        rows, columns = _pixels_between(spine, view)
        knots = sorted((centre(spine, level)[0] / spine.grid.spacing[1], spine.slice_of(level)) for level in levels)
        return cls(spine, view, rows, columns, np.interp(np.arange(rows.start, rows.stop), *np.transpose(knots)))

    def close_up(self, view: Points, slice_index: int) -> "Picture":
        """A part of one slice, in the same greys."""
        rows, columns = _pixels_between(self.spine, view)
        depths = np.full(rows.stop - rows.start, float(slice_index))
        return Picture(self.spine, view, rows, columns, depths, self.window)

    @property
    def aspect(self) -> float:
        height, width = self.view[1] - self.view[0]
        return float(width / height)

    @cached_property
    def spacing(self) -> Points:
        return self.spine.grid.spacing[1:]

    @cached_property
    def corner(self) -> Points:
        """Of the image, as is `size`."""
        return (np.array([self.rows.start, self.columns.start]) - 0.5) * self.spacing

    @cached_property
    def size(self) -> Points:
        return np.array([self.rows.stop - self.rows.start, self.columns.stop - self.columns.start]) * self.spacing

    @cached_property
    def window(self) -> Window:
        """Nearly the whole range of signal, bent so that marrow is a middle grey on any scanner."""
        if self.fixed_window:
            return self.fixed_window
        sample = np.sort(self._signal[::3, ::3], axis=None)
        low, high = float(sample[len(sample) // 200]), float(sample[-1 - len(sample) // 200])
        span, gamma = high - low or 1.0, 1.0
        if self.spine.series and self.spine.bodies:
            middles = np.array([centre(self.spine, body) for body in self.spine.bodies])
            pixels = ((middles - self.corner) / self.spacing).astype(int).clip(0, np.array(self._signal.shape) - 1)
            marrow = np.clip((np.median(self._signal[tuple(pixels.T)]) - low) / span, 0.2, 0.6)
            gamma = math.log(_MARROW_GREY, marrow)
        return Window(low, span, gamma)

    def image(self, height: int) -> Image.Image:
        """In 8-bit grey with square pixels; black where there is no scan."""
        low, span, gamma = self.window
        greys = (255 * ((self._signal - low) / span).clip(0, 1) ** gamma).astype(np.uint8)
        scale = height / max(self.size[0], self.size[1] / 2)
        shape = np.maximum(np.rint(self.size[::-1] * scale), 1).astype(int)
        return Image.fromarray(greys).resize(shape.tolist(), Image.Resampling.BICUBIC)

    def slice_showing(self, level: str) -> int:
        """A level's midline slice, unless the picture is of one other slice."""
        first, last = int(self.depths.min()), int(np.ceil(self.depths.max()))
        return first if first == last else self.spine.slice_of(level)

    def outlines(self, only: Collection[str] = ()) -> dict[str, list[Points]]:
        """The closed lines round each region in view."""
        outlines, found = self.spine.outlines, {}
        located = {*self.spine.bodies, *self.spine.discs}
        for name, (_, *box) in outlines.boxes.items():
            if only and name not in only:
                continue
            # A little past the picture, so that the line that closes a cut region stays out of sight.
            rows, columns = (
                np.arange(max(own.start, shown.start - 2), min(own.stop, shown.stop + 2))
                for own, shown in zip(box, (self.rows, self.columns), strict=True)
            )
            if not len(rows) or not len(columns):
                continue
            nearest = np.rint(self.depths.take(rows - self.rows.start, mode="clip")).astype(int)
            slices = self.slice_showing(name) if name in located else nearest
            mask = outlines.mask(name, (slices, rows, slice(columns[0], columns[-1] + 1)))  # type: ignore[arg-type]
            step = max(int(_OUTLINE_STEP_MM / self.spacing.min()), 2)
            if lines := contours(mask):
                found[name] = [(line[::step] + np.array([rows[0], columns[0]])) * self.spacing for line in lines]
        return found

    @cached_property
    def _signal(self) -> NDArray[np.float32]:
        if self.spine.series is None:
            return np.zeros((1, 1), np.float32)
        rows, before = np.arange(self.rows.start, self.rows.stop), self.depths.astype(int)
        near, far = (
            self.spine.series.voxels[slices, rows, self.columns].astype(np.float32)
            for slices in (before, np.ceil(self.depths).astype(int))
        )
        return near + (far - near) * (self.depths - before)[:, None].astype(np.float32)


def jpeg_uri(image: Image.Image) -> str:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=86)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getbuffer()).decode()}"


def centre(spine: Spine, level: str) -> Points:
    """The middle of a body, or of a disc's ROI."""
    return spine.points(level if anatomy.is_body(level) else roi_list(level)).mean(axis=0)


def view_of(spine: Spine, level: str) -> Points:
    """A square that holds a whole body, or a disc with both its endplates, and the canal behind."""
    if anatomy.is_body(level):
        points = spine.points(level)
    else:
        upper, lower = map(spine.points, anatomy.bodies_beside(level))
        points = np.concatenate([upper[LOWER_ENDPLATE], lower[UPPER_ENDPLATE]])
    box = np.stack([points.min(axis=0), points.max(axis=0)]) + _CLOSE_UP_MARGINS_MM
    return box.mean(axis=0) + np.array([[-0.5], [0.5]]) * max(_CLOSE_UP_MM, *np.ptp(box, axis=0))


def _pixels_between(spine: Spine, corners: Points) -> tuple[slice, slice]:
    plane = np.array(spine.grid.shape[1:])
    start, stop = np.rint(corners / spine.grid.spacing[1:]).astype(int) + np.array([[0], [1]])
    start = start.clip(0, plane - 1)
    rows, columns = map(slice, start.tolist(), stop.clip(start + 1, plane).tolist())
    return rows, columns
