"""Image files as other programs write them. Nothing here uses SpineCAD's own writers."""

import gzip
import itertools
import struct
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from SpineCADLib.core.geometry import Grid

ENDINGS = (".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd")


def itk_image(voxels, grid):
    """A fourth axis, if there is one, holds each voxel's components."""
    image = sitk.GetImageFromArray(voxels, isVector=voxels.ndim == 4)
    axes = grid.affine[:3, [2, 1, 0]]
    spacing = np.linalg.norm(axes, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((axes / spacing).ravel().tolist())
    image.SetOrigin(grid.affine[:3, 3].tolist())
    return image


def write_image(path, voxels, grid, fields=None, compress=True):
    image = itk_image(voxels, grid)
    for key, value in (fields or {}).items():
        image.SetMetaData(key, str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, str(path), compress and path.suffix != ".hdr", 1)
    return path


def write_segments(path, masks, grid, codes=None, fields=None):
    """A `.seg.nrrd` with a layer for each of the named masks."""
    fields = dict(fields or {})
    for layer, name in enumerate(masks):
        fields |= {f"Segment{layer}_Name": name, f"Segment{layer}_Layer": layer, f"Segment{layer}_LabelValue": 1}
        if code := (codes or {}).get(name):
            fields[f"Segment{layer}_Tags"] = (
                f"Status:done|TerminologyEntry:any~SCT^123037004^x~SCT^{code}^x~^^~x~^^~^^|"
            )
    layers = np.stack(list(masks.values()), axis=-1).astype(np.uint8)
    return write_image(path, layers if len(masks) > 1 else layers[..., 0], grid, fields)


def restacked(voxels, grid, order, flips=()):
    """The same voxels in the same places, stored in another axis order."""
    voxels, affine = voxels.transpose(order), grid.affine[:, [*order, 3]].copy()
    for axis in flips:
        affine[:, 3] += affine[:, axis] * (voxels.shape[axis] - 1)
        affine[:, axis] *= -1
    return np.flip(voxels, tuple(flips)), Grid(voxels.shape, affine)


def turned(grid, degrees):
    """The grid of an oblique acquisition: rotated about the patient's three axes."""
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    return Grid(grid.shape, motion @ grid.affine)


def patch_nifti(path, offset, layout, *values):
    """Overwrite header fields, given as for `struct`."""
    packed = path.name.endswith(".gz")
    data = bytearray(gzip.decompress(path.read_bytes()) if packed else path.read_bytes())
    struct.pack_into("<" + layout, data, offset, *values)
    path.write_bytes(gzip.compress(data) if packed else data)


def cut_short(path, share=0.7):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    return path


@dataclass(frozen=True)
class Storage:
    """One way of keeping an image in a file."""

    ending: str
    order: tuple[int, ...]
    flips: frozenset[int]
    dtype: str
    gain: float

    def write(self, stem, voxels, grid, *, is_mask=False):
        values = voxels.astype(self.dtype) * np.array(1 if is_mask else self.gain, self.dtype)
        return write_image(stem.with_name(stem.name + self.ending), *restacked(values, grid, self.order, self.flips))


_SCALES = [("uint8", 1), ("int16", 8), ("uint16", 200), ("int32", 4096), ("float32", 2**-8), ("float64", 1e6)]
storages = st.builds(
    lambda ending, order, flips, scale: Storage(ending, order, flips, *scale),
    st.sampled_from(ENDINGS),
    st.sampled_from(list(itertools.permutations(range(3)))),
    st.frozensets(st.integers(0, 2)),
    st.sampled_from(_SCALES),
)
