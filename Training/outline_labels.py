"""Training slices with partial labels: each pixel carries the set of tissues that it may be, as bits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from Training.datasets import data_folder, is_held_out, rows

BACKGROUND, BODY, DISC, CANAL = 1, 2, 4, 8
ANY = BACKGROUND | BODY | DISC | CANAL
BODIES_UPWARDS = ("S1", "L5", "L4", "L3", "L2", "L1")


@dataclass
class LabelledSlice:
    source: str
    case: str
    sequence: str
    image: NDArray[np.float32]
    pixel_mm: float
    allowed: NDArray[np.uint8]
    rank: NDArray[np.uint8]
    """On bodies of known level: 1 for S1, 2 for L5 and so on upwards. Elsewhere 0."""


def read_scan(path: Path) -> tuple[NDArray[np.float32], float]:
    image = sitk.ReadImage(path)
    return sitk.GetArrayFromImage(image).astype(np.float32), image.GetSpacing()[0]


def read_segments(path: Path) -> dict[str, NDArray[np.bool_]]:
    image = sitk.ReadImage(path)
    labels = sitk.GetArrayFromImage(image)
    prefixes = [key.removesuffix("Name") for key in image.GetMetaDataKeys() if key.endswith("_Name")]
    return {image.GetMetaData(p + "Name"): labels == int(image.GetMetaData(p + "LabelValue")) for p in prefixes}


def _sudirman_labels(
    bodies: dict[str, NDArray[np.bool_]], boxes: list[dict[str, str]]
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    rank = np.zeros(next(iter(bodies.values())).shape[1:], np.uint8)
    for value, name in enumerate(BODIES_UPWARDS, 1):
        if name in bodies:
            rank[bodies[name][0]] = value
    allowed = np.full(rank.shape, BACKGROUND | CANAL, np.uint8)
    row, column = np.indices(rank.shape)
    distance, (_, nearest_column) = ndimage.distance_transform_edt(rank == 0, return_indices=True)
    allowed[(distance > 40) | ((column < nearest_column) & (distance > 3))] = BACKGROUND
    between = ndimage.distance_transform_edt(distance <= 16) > 16  # a closing that spans any disc
    allowed[ndimage.binary_dilation(between, iterations=7) & (rank == 0)] |= DISC
    for box in boxes:
        if box["kind"] in ("normal", "bulge", "degenerate"):
            across = np.abs(column - float(box["column"])) < float(box["width"]) / 2
            allowed[across & (np.abs(row - float(box["row"])) < float(box["height"]) / 2)] |= DISC
    allowed[ndimage.binary_erosion(between, iterations=3) & (distance > 2.5)] = DISC
    # Bodies above the highest outline are in view but not outlined.
    top_rows, top_columns = np.nonzero(rank == rank.max())
    allowed[(row < top_rows.min() + 14) & (np.abs(column - top_columns.mean() - 20) < 85)] = ANY
    allowed[rank > 0] = BODY
    return allowed, rank


def _slab_labels(segments: dict[str, NDArray[np.bool_]]) -> NDArray[np.uint8]:
    bone, discs, canal = segments["vertebrae"], segments["discs"], segments["canal"]
    allowed = np.full(bone.shape, BACKGROUND, np.uint8)
    row, column = np.indices(bone.shape[1:])
    lowest = np.nonzero(discs.any(axis=(0, 2)))[0].max()
    near_disc = ndimage.distance_transform_edt(~discs.any(axis=0)) < 65
    near_bone = ndimage.distance_transform_edt(~bone.any(axis=0)) < 6
    allowed[:, (row > lowest - 55) & near_disc & ~near_bone] |= BODY  # the sacrum is not outlined
    canal_rows, canal_columns = np.nonzero(canal.any(axis=0))
    known = np.unique(canal_rows)
    front = np.interp(row, known, np.asarray(ndimage.minimum(canal_columns, canal_rows, known)))
    allowed[bone & (column < front + 12)] = BODY | BACKGROUND
    allowed[bone & (column < front - 4)] = BODY
    allowed[discs], allowed[canal] = DISC, CANAL
    return allowed


def labelled_slices() -> list[LabelledSlice]:
    """Every training slice, with only what the public outlines and boxes say of it."""
    slices = []
    boxes = rows("sudirman", "boxes")
    for source in ("sudirman", "spider-slabs", "spider"):
        folder = data_folder() / source
        for case in rows(source):
            if is_held_out(source, case["case"]):
                continue
            segments = read_segments(folder / case["segmentation"]) if case.get("segmentation") else None
            if segments and source == "sudirman":
                outlined = _sudirman_labels(segments, [box for box in boxes if box["case"] == case["case"]])
            for sequence in ("t1", "t2"):
                if not case.get(sequence):
                    continue
                stack, pixel_mm = read_scan(folder / case[sequence])
                allowed, rank = np.full(stack.shape, ANY, np.uint8), np.zeros(stack.shape, np.uint8)
                if segments and source == "sudirman":
                    allowed[0], rank[0] = outlined
                elif segments:
                    allowed = _slab_labels(segments)
                slices += [
                    LabelledSlice(source, case["case"], sequence, image, pixel_mm, allowed[k], rank[k])
                    for k, image in enumerate(stack)
                ]
    return slices
