"""Extrusions, the ligaments that mimic them, and plates, simulated on a real slice of 1 mm pixels and its labels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core.geometry import axes_along, unit
from SpineCADLib.localize.chain import FoundBody
from SpineCADLib.localize.network import BACKGROUND, BODY, CANAL, DISC
from Training.deformation import BodyBox, Grid, collapse, push
from Training.scanner_variation import Image, smooth_noise

_PATCH_MM = 36
"""How far an extrusion changes the slice, from the middle of the disc's back edge."""


@dataclass(frozen=True)
class Scene:
    image: Image
    tissue: NDArray[np.float32]
    """(tissue, row, column) probabilities."""
    source: Grid
    """Where each pixel lay before any collapse."""
    lesion: Image
    """Each pixel's share of simulated tissue."""

    @classmethod
    def of(cls, image: Image, tissue: NDArray[np.float32]) -> "Scene":
        return cls(image, tissue, np.indices(image.shape, np.float32), np.zeros_like(image))


def _read(layers: NDArray[np.float32], grid: Grid) -> NDArray[np.float32]:
    return np.stack([ndimage.map_coordinates(layer, grid, order=1, mode="nearest") for layer in layers])


def _mask(found: FoundBody, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.zeros(shape, bool)
    mask[*found.pixels.T] = True
    return mask


def _soft(inside_mm: NDArray[np.floating]) -> Image:
    """The share of a pixel that lies inside an edge."""
    return np.clip(inside_mm + 0.5, 0, 1).astype(np.float32)


def _back_corner(found: FoundBody, axes: NDArray[np.float64], downwards: int) -> NDArray[np.float64]:
    reach = found.pixels @ (downwards * axes[0] + axes[1])
    return found.pixels[reach > reach.max() - 1].mean(axis=0) + 0.8 * axes[1]


@dataclass(frozen=True)
class _Behind:
    """The patch round a disc's back edge. Each pixel lies `along` the spine, and at a `depth` behind the walls."""

    box: tuple[slice, ...]
    back: NDArray[np.float64]
    along: Image
    depth: Image
    half_gap: float

    @classmethod
    def disc(cls, scene: Scene, lower: FoundBody, upper: FoundBody) -> "_Behind":
        axes = axes_along(unit(lower.centre - upper.centre))
        top, bottom = _back_corner(upper, axes, 1), _back_corner(lower, axes, -1)
        origin, half_gap = (top + bottom) / 2, float(np.clip((bottom - top) @ axes[0] / 2, 2, 6))
        box = tuple(slice(max(int(at) - _PATCH_MM, 0), int(at) + _PATCH_MM) for at in origin)
        grid = np.indices(scene.image[box].shape, np.float32)
        along, depth = np.tensordot(axes, grid - (origin - [each.start for each in box])[:, None, None], 1)
        return cls(box, axes[1], along, depth, half_gap)

    def own_disc(self, scene: Scene) -> NDArray[np.bool_]:
        return (scene.tissue[DISC][self.box] > 0.9) & (np.abs(self.along) < 9) & (self.depth > -25)

    def painted(self, scene: Scene, image: Image, tissue: NDArray[np.float32], lesion: Image) -> Scene:
        painted = replace(scene, image=scene.image.copy(), tissue=scene.tissue.copy(), lesion=scene.lesion.copy())
        painted.image[self.box], painted.tissue[:, *self.box] = image, tissue
        painted.lesion[self.box] = np.maximum(painted.lesion[self.box], lesion)
        return painted


def with_extrusion(
    scene: Scene, lower: FoundBody, upper: FoundBody, reach_mm: float, rng: np.random.Generator
) -> Scene:
    """Extrude the disc between two bodies `reach_mm` behind their walls. With no sac behind it, nothing changes."""
    patch = _Behind.disc(scene, lower, upper)
    box, along, depth = patch.box, patch.along, patch.depth
    image, tissue = scene.image[box], scene.tissue[:, *box]
    disc = patch.own_disc(scene) & (depth < 0)
    sac = (tissue[CANAL] > 0.8) & (np.abs(along) < 8) & (depth > 0) & (depth < 26)
    if disc.sum() < 40 or sac.sum() < 40 or np.percentile(depth[sac], 97) < reach_mm - 2:
        return scene

    inside = _extrusion_shape(along, depth, patch.half_gap, reach_mm, rng)
    # The sac is lifted off the walls like a tent, and squeezed against the arch. In part it gives way sideways.
    heights = np.rint(along).astype(int) + 2 * _PATCH_MM
    tent = np.zeros(4 * _PATCH_MM)
    np.maximum.at(tent, heights[inside > 0], depth[inside > 0])
    slope = rng.uniform(0.6, 2) * np.abs(np.arange(-20, 21))
    tent = ndimage.gaussian_filter1d(ndimage.grey_dilation(tent, structure=-slope).clip(0), 1.5)
    front, rear = np.percentile(depth[sac], (3, 97))
    lift = (np.interp(along + 2 * _PATCH_MM, np.arange(len(tent)), tent) - front).clip(0) * rng.uniform(0.3, 1)
    rear = max(rear + rng.uniform(0, 4), front + lift.max() + 2)
    shift = lift * np.clip(np.minimum(depth / (front + lift + 1e-3), (rear - depth) / (rear - front - lift)), 0, 1)
    grid = np.indices(image.shape, np.float32)
    moved = _read(np.concatenate([image[None], tissue]), grid - shift * patch.back[:, None, None])
    free = _soft(depth) * (1 - tissue[BODY]) * (1 - moved[1 + BODY]) * (1 - moved[1 + DISC] * (inside < 0))
    image, tissue = image + free * (moved[0] - image), tissue + free * (moved[1:] - tissue)

    share = _soft(inside) * (1 - tissue[BODY])
    # It leaves through a tear in the annulus, so its tone fades into the disc's.
    cover = share * np.clip((depth + rng.uniform(0, 7)) / 3, 0, 1)
    tone = _extrusion_tone(scene.image[box][disc], float(np.median(scene.image[box][sac])), inside, depth, rng)
    tissue = tissue * (1 - share)
    tissue[DISC] += share
    return patch.painted(scene, image + cover * (tone - image), tissue, share * (depth > 0))


def with_ligament(scene: Scene, lower: FoundBody, upper: FoundBody, rng: np.random.Generator) -> Scene:
    """Bring the ligamentum flavum forward to the disc, as stenosis does, and any slice that passes beside the sac.

    It is as dark as an extrusion. What tells them apart is that it is broadest at the back.
    """
    patch = _Behind.disc(scene, lower, upper)
    along, depth, disc = patch.along, patch.depth, patch.own_disc(scene)
    image, tissue = scene.image[patch.box], scene.tissue[:, *patch.box]
    if disc.sum() < 40:
        return scene
    background = np.eye(len(tissue), dtype=np.float32)[BACKGROUND, :, None, None]
    free = _soft(depth) * (1 - tissue[BODY] - tissue[DISC]).clip(0)
    beside_sac = rng.random() < 0.6
    if beside_sac:  # the arch and the fat behind the sac take its place
        offset = patch.back * rng.uniform(14, 22) + (rng.uniform(-12, 12), 0)
        grid = np.indices(image.shape, np.float32) + (offset + [each.start for each in patch.box])[:, None, None]
        arch = _read(scene.image[None], grid)[0]
        fat = np.percentile(scene.image[patch.box], rng.uniform(70, 98))
        arch += rng.uniform(0, 1) * (fat - arch) * np.clip(smooth_noise(image.shape, 10, rng) + 0.5, 0, 1)
        share = free * np.clip((rng.uniform(18, _PATCH_MM - 2) - np.abs(along)) / 6, 0, 1) * _soft((32 - depth) / 4)
        image, tissue = image + share * (arch - image), tissue + share * (background - tissue)

    front = depth[disc].max() + (rng.uniform(-2, 3) if beside_sac else rng.uniform(0, 6))
    length, half_height = rng.uniform(14, 26), rng.uniform(5, 12)
    tilted = along - rng.normal(0, 3) - rng.normal(0.2, 0.35) * (depth - front)
    radius = np.hypot(tilted / half_height, (depth - front - length / 2) / (length / 2))
    inside = (1 - radius) * half_height + smooth_noise(image.shape, 14, rng) * rng.uniform(0, 1.2)
    annulus, nucleus = np.percentile(scene.image[patch.box][disc], (5, 90))
    mottle = smooth_noise(image.shape, int(rng.integers(12, 40)), rng) * rng.uniform(0.05, 0.4)
    tone = (annulus + rng.uniform(0, 1.2) * (nucleus - annulus)) * np.exp(mottle + rng.normal(0, 0.06, image.shape))
    share = free * _soft(inside / rng.uniform(1, 2))
    return patch.painted(scene, image + share * (tone - image), tissue + share * (background - tissue), share)


def _extrusion_shape(along: Image, depth: Image, half_gap: float, reach_mm: float, rng: np.random.Generator) -> Image:
    """About how far inside the extrusion each pixel lies, in mm: a neck, a head, and often a migrated lobe."""

    def oval(middle: float, half_height: float, front: float, rear: float) -> Image:
        half_depth = (rear - front) / 2
        radius = np.hypot((along - middle) / half_height, (depth - front - half_depth) / half_depth)
        return (1 - radius) * min(half_height, half_depth)

    half_height = max(half_gap * rng.uniform(0.8, 1.3), reach_mm * rng.uniform(0.35, 0.75))
    middle = rng.normal(0, 0.3) * half_height
    parts = [
        oval(0, half_gap, -9, 0.6 * reach_mm),
        oval(middle, half_height, -rng.uniform(0, 0.6) * reach_mm, reach_mm),
    ]
    if reach_mm > 7 and rng.random() < 0.55:
        length = rng.uniform(5, 11)
        side = rng.choice((-1, 1), p=(0.35, 0.65))
        parts.append(oval(side * length * rng.uniform(0.6, 1), length, -1.5, rng.uniform(6, reach_mm)))
    inside = np.logaddexp.reduce(np.array(parts) * 2) / 2 + smooth_noise(along.shape, 14, rng) * rng.uniform(0, 0.5)
    return np.minimum(inside, np.maximum(depth + 1, half_gap - np.abs(along)))


def _extrusion_tone(disc: Image, sac: float, inside: Image, depth: Image, rng: np.random.Generator) -> Image:
    """As dark as the annulus, like the nucleus or brighter, mottled, and mostly inside the ligament's dark line."""
    annulus, nucleus = np.percentile(disc, (5, 90))
    tone = annulus + rng.uniform(-0.1, 1.1) * (nucleus - annulus)
    if rng.random() < 0.3:
        tone += rng.uniform(0, 0.5) * abs(sac - tone)
    mottle = smooth_noise(inside.shape, int(rng.integers(12, 40)), rng) * rng.uniform(0.03, 0.25)
    grain = rng.standard_normal(inside.shape) * rng.uniform(0.02, 0.1)
    line = np.exp(-(((inside - 0.4) / rng.uniform(0.6, 1.6)) ** 2)) * _soft(depth - 1) * rng.uniform(0, 1.3)
    textured = tone * np.exp(mottle + grain)
    return textured + line.clip(0, 1) * (np.minimum(annulus, textured) * 0.8 - textured)


def with_plate(scene: Scene, found: FoundBody, loss: float, rng: np.random.Generator) -> Scene:
    """Take the share `loss` from a body's height, darken it or not, and mostly push its back wall into the canal."""
    mask = ndimage.binary_dilation(_mask(found, scene.image.shape), iterations=2) & (scene.tissue[BODY] > 0.5)
    body = BodyBox.around(mask)
    shape, upper_share = str(rng.choice(("plate", "crush"), p=(0.65, 0.35))), rng.uniform(0.3, 0.7)
    grid = np.indices(mask.shape, np.float32)
    if rng.random() < 0.7:
        wall = body.centre + body.back * body.half_depth + body.down * body.half_height * loss * (2 * upper_share - 1)
        wall -= body.down * body.half_height * (1 - loss) * rng.uniform(0, 0.9)  # mostly the upper corner
        grid = push(grid, wall.astype(np.float32), body.back * rng.uniform(2, 8), rng.uniform(5, 8))
    grid[0] += smooth_noise(mask.shape, 14, rng) * rng.uniform(0, 1.5) * ndimage.uniform_filter(mask * 1.0, 15)
    grid = collapse(grid, body, shape, loss, upper_share, rng.uniform(0.55, 1))
    # Beside the column the lost height is spread out, since a seam across the picture would give the plate away.
    shift = grid - scene.source
    beside = np.clip(np.abs(body.local(grid)[1]) - body.half_depth - 3, 0, 8) / 8
    grid += beside * (ndimage.gaussian_filter1d(shift, 12, axis=1, mode="nearest") - shift)
    # Several source pixels now share one, so they are averaged first.
    near = ndimage.uniform_filter(mask.astype(np.float32), 3)
    marrow = ndimage.gaussian_filter1d(scene.image, rng.uniform(0.5, 2), axis=0)
    layers = _read(np.stack([scene.image + near * (marrow - scene.image), *scene.tissue, scene.lesion, mask]), grid)
    image, tissue = layers[0], ndimage.gaussian_filter1d(layers[1:5], 0.4, axis=1)
    plate = ndimage.gaussian_filter(layers[6], 0.5)
    if rng.random() < 0.55:
        image *= 1 + plate * (rng.uniform(0.25, 0.85) * np.exp(smooth_noise(mask.shape, 40, rng) * 0.25) - 1)
    endplates = np.abs(np.gradient(ndimage.gaussian_filter1d(layers[6], 0.6, axis=0), axis=0))
    image *= 1 - np.clip(endplates * rng.uniform(0.3, 1.6), 0, 0.8)
    in_view = ((grid >= 0) & (grid <= np.array(mask.shape)[:, None, None] - 1)).all(axis=0)
    tissue *= in_view
    tissue[BACKGROUND] += ~in_view
    return Scene(image * in_view, tissue, grid, np.maximum(layers[5], plate))
