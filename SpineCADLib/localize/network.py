"""Run the outline network on the slices of a series that show the spine."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.inference import runtime
from SpineCADLib.inference.contrast import standardise_locally

BACKGROUND, BODY, DISC, CANAL = range(4)
HIGHER, MIRRORED = 6, 7
"""The ranks after S1 and L5 to L1."""
RANK_STRIDE = 4
_SIZE_STEP = 32
"""The network takes multiples of this many pixels."""

# Set by hand, so that few slices and columns need be looked at.
SLICE_STEP_MM = 4.0
REACH_MM = 34.0
"""How far to each side of the best slice the spine is followed."""
SURE_CANAL = 0.8
_BRIDGED_GAP_MM = 7
_LEAST_SHARED_VIEW = 0.3
_ENOUGH_CANAL_MM2 = 800
_MARGIN_MM = 22
_SECOND_OPINION_MM = 5


@dataclass(frozen=True, eq=False)
class TissueMaps:
    """Probabilities on pixels of about 1 mm, for some slices and a band of columns of a series."""

    slices: NDArray[np.intp]
    first_column: int
    tissue: NDArray[np.float32]
    """(slice, tissue, row, column)."""
    rank: NDArray[np.float32] | None = None
    """(slice, rank, row / 4, column / 4): S1, L5 ... L1, higher, and mirrored."""


def slice_step(grid: Grid) -> int:
    """Every how many slices are looked at, since thin ones would say the same thing several times."""
    return max(1, int(SLICE_STEP_MM / grid.spacing[0] + 0.01))


def millimetre_shape(shape: tuple[int, ...], spacing: NDArray[np.float64]) -> tuple[int, int]:
    return max(1, round(shape[1] * spacing[1])), max(1, round(shape[2] * spacing[2]))


def nearest_pixels(size: int, source_size: int) -> NDArray[np.intp]:
    """For each of `size` pixels along an axis, the nearest of `source_size` that span the same length."""
    return ((np.arange(size) + 0.5) * source_size / size).astype(np.intp)


def resized(
    image: NDArray[np.float32], shape: tuple[int, int], box: tuple[float, float, float, float] | None = None
) -> NDArray[np.float32]:
    """Linear resampling that averages when it shrinks. `box` is the left, top, right and bottom edge to read."""
    return np.asarray(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BILINEAR, box))


def predict(image: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Tissue and rank probabilities for one slice of 1 mm pixels."""
    rows, columns = image.shape
    padded = np.pad(image - image.min(), ((0, -rows % _SIZE_STEP), (0, -columns % _SIZE_STEP)))
    tissue, rank = runtime.run("outlines", standardise_locally(padded)[None, None])
    return tissue[0, :, :rows, :columns], rank[0, :, : -(-rows // RANK_STRIDE), : -(-columns // RANK_STRIDE)]


def map_tissues(series: Series) -> TissueMaps:
    """Find the spine on whole slices, from the middle outwards, and then look only at its band of columns."""
    grid = series.grid
    shape = millimetre_shape(grid.shape, grid.spacing)
    step = slice_step(grid)
    candidates = np.setdiff1d(np.arange(grid.shape[0] // 2 % step, grid.shape[0], step), series.missing_slices)
    if len(candidates) <= 1:
        only = candidates[0] if len(candidates) else grid.shape[0] // 2
        tissue, rank = predict(resized(series.image(only), shape))
        return TissueMaps(np.array([only]), 0, tissue[None], rank[None])
    best, band = _scout(series, candidates, shape)
    slices = candidates[np.abs(candidates - best) * grid.spacing[0] <= REACH_MM]
    seen = runtime.in_parallel(lambda index: predict(resized(series.image(index), shape)[:, band]), slices)
    tissues, ranks = zip(*seen, strict=True)
    return TissueMaps(slices, band.start, np.stack(tissues), np.stack(ranks))


def with_second_opinion(maps: TissueMaps, series: Series, companion: Series, midline: set[int]) -> TissueMaps:
    """Average the maps with those of an aligned series, on the slices at and beside the `midline` ones."""
    assert maps.rank is not None
    grid, tissue, rank = series.grid, maps.tissue.copy(), maps.rank.copy()
    shape = millimetre_shape(grid.shape, grid.spacing)
    band = slice(maps.first_column, maps.first_column + tissue.shape[-1])

    def consult(position: int) -> None:
        image = _resliced(companion, grid, int(maps.slices[position]))
        if image is not None:
            theirs, their_rank = predict(resized(np.nan_to_num(image, nan=float(np.nanmin(image))), shape)[:, band])
            in_view = resized(np.isfinite(image).astype(np.float32), shape)[:, band] > 0.99
            share = in_view / 2
            theirs[BACKGROUND] += theirs[CANAL] - tissue[position, CANAL]  # the canal is plain only on T2
            theirs[CANAL] = tissue[position, CANAL]
            tissue[position] += share * (theirs - tissue[position])
            rank[position] += share[::RANK_STRIDE, ::RANK_STRIDE] * (their_rank - rank[position])

    sideways = np.abs(maps.slices[:, None] - list(midline)).min(axis=1) * grid.spacing[0]
    runtime.in_parallel(consult, np.flatnonzero(sideways <= _SECOND_OPINION_MM).tolist())
    return replace(maps, tissue=tissue, rank=rank)


def _resliced(series: Series, grid: Grid, index: int) -> NDArray[np.float32] | None:
    """A series on one slice of another grid, NaN outside its view. None if it has no such slice."""
    if series.grid.matches(grid):
        return None if index in series.missing_slices else series.image(index)
    mapping = grid.index_map(series.grid)
    nearest = (mapping @ (index, grid.shape[1] / 2, grid.shape[2] / 2, 1))[0]
    if round(nearest) in series.missing_slices or not -0.5 < nearest < series.grid.shape[0] - 0.5:
        return None
    if series.grid.shape[0] == 1:
        mapping[0] = 0
    offset = mapping[:3, 0] * index + mapping[:3, 3]
    image = ndimage.affine_transform(
        series.voxels, mapping[:3, :3], offset, (1, *grid.shape[1:]), np.float32, 1, cval=np.nan
    )
    return image[0] if np.isfinite(image).mean() > _LEAST_SHARED_VIEW else None


def _scout(series: Series, candidates: NDArray[np.intp], shape: tuple[int, int]) -> tuple[int, slice]:
    """A slice near the midline, and the columns that the spine takes up."""
    middle = len(candidates) // 2
    best_area, best, band = -1, int(candidates[middle]), slice(0, shape[1])
    for position in sorted(range(middle % 2, len(candidates), 2), key=lambda each: abs(each - middle)):
        tissue = predict(resized(series.image(candidates[position]), shape))[0]
        spine, count = ndimage.label(ndimage.maximum_filter(tissue[BACKGROUND] < 0.5, _BRIDGED_GAP_MM))
        if not count:
            continue
        largest = spine == np.bincount(spine.ravel())[1:].argmax() + 1
        area = int((tissue[CANAL][largest] > SURE_CANAL).sum())
        if area > best_area:
            used = np.flatnonzero(largest.any(axis=0))
            first = max(0, int(used[0]) - _MARGIN_MM)
            width = int(used[-1]) + _MARGIN_MM - first
            best_area, best, band = area, int(candidates[position]), slice(first, first + width + -width % _SIZE_STEP)
        if area >= _ENOUGH_CANAL_MM2:
            break
    return best, band
