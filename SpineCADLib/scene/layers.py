"""A segmentation node's voxels as arrays, and back.

Slicer's array helpers export through temporary nodes, one segment at a time. Its layers are read directly instead.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray
from vtk.util.numpy_support import vtk_to_numpy

from SpineCADLib.errors import InputError
from SpineCADLib.io.segments import Segment
from SpineCADLib.io.volume import check_size
from SpineCADLib.scene import nodes
from SpineCADLib.scene.nodes import Matrix, Node

LABELMAP = slicer.vtkSegmentationConverter.GetSegmentationBinaryLabelmapRepresentationName()
REFERENCE_GEOMETRY = slicer.vtkSegmentationConverter.GetReferenceImageGeometryParameterName()


@dataclass(frozen=True, eq=False)
class Layers:
    arrays: list[NDArray[Any]]
    """(k, j, i), all of one shape."""
    ijk_to_world: Matrix
    segments: dict[str, Segment]
    """By ID."""


def segments_of(node: Node) -> dict[str, Any]:
    return {key: node.GetSegmentation().GetSegment(key) for key in node.GetSegmentation().GetSegmentIDs()}


def read_layers(node: Node) -> Layers:
    """Every segment, hidden ones too. Slicer crops each layer, so they are padded back to the reference geometry."""
    node = nodes.unwarped(node)
    segmentation = node.GetSegmentation()
    segmentation.CreateRepresentation(LABELMAP)
    images = [
        segmentation.GetLayerDataObject(index, LABELMAP) for index in range(segmentation.GetNumberOfLayers(LABELMAP))
    ]
    reference = slicer.vtkOrientedImageData()
    if text := segmentation.GetConversionParameter(REFERENCE_GEOMETRY):
        slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, reference, False)
    filled = [index for index, image in enumerate(images) if image and not image.IsEmpty()]
    lattice = images[filled[0]] if filled else reference
    if lattice.IsEmpty():
        raise InputError(f"{node.GetName()} is empty: nothing is outlined in it.")
    boxes = {
        index: _box(images[index] if _box(images[index], lattice) else _resampled(images, index, lattice), lattice)
        for index in filled
    }
    corners = np.array([box for box in (*boxes.values(), _box(reference, lattice)) if box])
    start, stop = corners[:, 0].min(axis=0), corners[:, 1].max(axis=0)
    check_size(node.GetName(), (stop - start).tolist(), max(1, len(images)))
    arrays = [np.zeros((stop - start)[::-1], np.uint8) for _ in images or [None]]
    for index, (low, high) in boxes.items():  # type: ignore[misc]
        values = vtk_to_numpy(images[index].GetPointData().GetScalars()).reshape((high - low)[::-1])
        arrays[index] = arrays[index].astype(np.uint8 if values.itemsize == 1 else np.uint16, copy=False)
        arrays[index][tuple(map(slice, low - start, high - start))[::-1]] = values
    ijk_to_world = nodes.to_world(node) @ nodes.matrix_from(lattice.GetImageToWorldMatrix)
    ijk_to_world[:3, 3] += ijk_to_world[:3, :3] @ start
    segments = {
        key: Segment(
            each.GetName() or "", each.GetTerminology(), each.GetLabelValue(), segmentation.GetLayerIndex(key, LABELMAP)
        )
        for key, each in segments_of(node).items()
    }
    return Layers(arrays, ijk_to_world, segments)


def _box(image: Any, lattice: Any) -> tuple[NDArray[np.int_], NDArray[np.int_]] | None:
    """Where an image starts and stops in the ijk of `lattice`, or None if its voxels aren't those of the lattice."""
    mapping = np.linalg.solve(*(nodes.matrix_from(each.GetImageToWorldMatrix) for each in (lattice, image)))
    shift = np.rint(mapping[:3, 3]).astype(int)
    if image.IsEmpty() or not (
        np.allclose(mapping[:3, :3], np.eye(3), atol=1e-4) and np.allclose(mapping[:3, 3], shift, atol=0.05)
    ):
        return None
    return shift + image.GetExtent()[::2], shift + image.GetExtent()[1::2] + 1


def _resampled(images: list[Any], index: int, lattice: Any) -> Any:
    """Replace a layer that was copied in from another grid."""
    image, images[index] = images[index], slicer.vtkOrientedImageData()
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        image, lattice, images[index], False, True
    )
    return images[index]


def oriented_image(labels: NDArray[np.uint8], ijk_to_node: Matrix) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetDimensions(labels.shape[::-1])
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(ijk_to_node))
    image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    vtk_to_numpy(image.GetPointData().GetScalars()).reshape(labels.shape)[...] = labels
    return image
