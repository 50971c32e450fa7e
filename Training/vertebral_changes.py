"""Simulated fractures, their look-alikes and marrow lesions, made on the real bodies of a located spine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.measure.marrow import disc_signal
from Training.deformation import BodyBox, Grid, collapse

ENDPLATE, NODE = "endplate", "node"


@dataclass(frozen=True)
class Change:
    shape: str
    """`ENDPLATE`, `NODE`, or one of `COLLAPSE_SHAPES`."""
    loss: float
    upper_share: float = 0.5
    centre: float = 0
    width: float = 0
    """Where an endplate sinks most and how far that reaches, in half depths of the body."""
    band: float = 1
    """What is left of the T1 signal under the endplate that took most of the loss."""
    band_depth: float = 0.3
    marrow: float = 1
    """What is left of the T1 signal of the whole body."""


def broken_endplate(rng: np.random.Generator, loss: float, *, is_recent: bool) -> Change:
    """Four in five are of the upper endplate."""
    place = float(rng.random() < 0.8), rng.uniform(-0.8, 0.15), rng.uniform(0.9, 1.5)
    return Change(ENDPLATE, loss, *place, rng.uniform(0.45, 0.7) if is_recent else 1, rng.uniform(0.2, 0.45))


def schmorls_node(rng: np.random.Generator) -> Change:
    return Change(
        NODE, rng.uniform(0.15, 0.35), float(rng.random() < 0.5), rng.uniform(-0.3, 0.3), rng.uniform(0.25, 0.45)
    )


def _sunk(grid: Grid, body: BodyBox, change: Change) -> Grid:
    """One endplate is pushed into the body, and its disc follows it."""
    along, across = body.local(grid)
    inward = 1 if change.upper_share > 0.5 else -1
    offset = np.abs(across / body.half_depth - change.centre) / change.width
    profile = np.sqrt((1 - offset**2).clip(0)) if change.shape == NODE else (1 - offset**1.5).clip(0)
    height = 2 * body.half_height
    sunk = height * change.loss * profile * np.clip(4 - 3 * np.abs(across) / body.half_depth, 0, 1)
    below = inward * along + body.half_height - sunk
    share = np.where(below > 0, 1 - below / (height - sunk), 1 + below / (0.2 * height + sunk)).clip(0, 1)
    return (grid - inward * sunk * share * body.down[:, None, None]).astype(np.float32)


def _gain(mask: NDArray[np.bool_], body: BodyBox, change: Change, weighting: Weighting | None) -> NDArray[np.float32]:
    """On a T2 with fat, oedema is about as bright as marrow: only the crushed bone darkens it."""
    along, _ = body.local(np.indices(mask.shape, np.float32))
    depth = 0.5 + (along if change.upper_share >= 0.5 else -along) / (2 * body.half_height)
    left = change.marrow * np.where(depth < change.band_depth, change.band, 1)
    return 1 - ndimage.gaussian_filter(mask * (1 - left), 1) * (1 if weighting is Weighting.T1 else 0.4)


def changed(images: Iterable[Series], outlines: Outlines, changes: Mapping[str, Change]) -> Exam:
    """Single-slice series that lie on the outlines' grid, with the changes made to these bodies."""
    grid = np.indices(outlines.grid.shape[1:], np.float32)
    masks = {body: outlines.mask(body, 0) for body in changes}
    boxes = {body: BodyBox.around(mask) for body, mask in masks.items()}
    for body, change in changes.items():
        if change.shape in (ENDPLATE, NODE):
            grid = _sunk(grid, boxes[body], change)
        else:
            grid = collapse(grid, boxes[body], change.shape, change.loss, change.upper_share)

    def warped(series: Series) -> Series:
        image = series.image(0)
        for body, change in changes.items():
            if change.band * change.marrow < 1:
                image = image * _gain(masks[body], boxes[body], change, series.weighting)
        return replace(series, voxels=ndimage.map_coordinates(image, grid, order=1)[None])

    return Exam(tuple(map(warped, images)))


def with_lesion(spine: Spine, body: str, diameter_mm: float, signal: float, rng: np.random.Generator) -> Spine:
    """A ball with `signal` times the discs' signal, cut off by the outline. Its centre is 5 mm or more inside that."""
    assert spine.series is not None
    box, spacing = spine.outlines.boxes[body], spine.grid.spacing
    mask = spine.outlines.mask(body, box)
    room = ndimage.distance_transform_edt(np.pad(mask, [(int(len(mask) > 1),) * 2, (1, 1), (1, 1)]), spacing)
    room = room[slice(1, -1) if len(mask) > 1 else slice(None), 1:-1, 1:-1]
    centre = rng.choice(np.argwhere(room >= min(5, room.max())))
    ball = np.linalg.norm((np.moveaxis(np.indices(mask.shape), 0, -1) - centre) * spacing, axis=-1) < diameter_mm / 2
    share = ndimage.gaussian_filter((ball & mask).astype(np.float32), (0, 1, 1))
    discs = [sample.median for disc in spine.discs if body in disc.split("-") and (sample := disc_signal(spine, disc))]
    voxels = spine.series.voxels.astype(np.float32)
    voxels[box] += share * (signal * np.mean(discs) - voxels[box])
    return replace(spine, series=replace(spine.series, voxels=voxels))
