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

from SpineCADLib.core.errors import InputError
from SpineCADLib.io.images.volume import check_size
from SpineCADLib.io.masks.segments import CONCERNS_TAG, Segment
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
    count, reference = segmentation.GetNumberOfLayers(LABELMAP), slicer.vtkOrientedImageData()
    if text := segmentation.GetConversionParameter(REFERENCE_GEOMETRY):
        slicer.vtkSegmentationConverter.DeserializeImageGeometry(text, reference, False)
    images = {index: segmentation.GetLayerDataObject(index, LABELMAP) for index in range(count)}
    images = {index: image for index, image in images.items() if image and not image.IsEmpty()}
    lattice = next(iter(images.values()), reference)
    if lattice.IsEmpty():
        raise InputError(f"{node.GetName()} is empty: nothing is outlined in it.")
    images = {index: _on_lattice(image, lattice) for index, image in images.items()}
    boxes = [_box(image, lattice) for image in (*images.values(), reference) if _is_on(image, lattice)]
    start, stop = np.min(boxes, axis=(0, 1)), np.max(boxes, axis=(0, 1))
    check_size(node.GetName(), (stop - start).tolist(), max(1, count))
    arrays = [_padded(images.get(index), lattice, start, stop) for index in range(max(1, count))]
    ijk_to_world = nodes.to_world(node) @ nodes.matrix_from(lattice.GetImageToWorldMatrix)
    ijk_to_world[:3, 3] += ijk_to_world[:3, :3] @ start
    segments = {
        key: Segment(
            each.GetName() or "",
            each.GetTerminology(),
            each.GetLabelValue(),
            segmentation.GetLayerIndex(key, LABELMAP),
            _tag(each, CONCERNS_TAG),
        )
        for key, each in segments_of(node).items()
    }
    return Layers(arrays, ijk_to_world, segments)


def _tag(segment: Any, name: str) -> str:
    value = vtk.reference("")
    segment.GetTag(name, value)
    return str(value)


def _mapping(image: Any, lattice: Any) -> Matrix:
    return np.linalg.solve(*(nodes.matrix_from(each.GetImageToWorldMatrix) for each in (lattice, image)))


def _is_on(image: Any, lattice: Any) -> bool:
    """Whether the image's voxels are voxels of the lattice, but for rounding."""
    turn, shift = np.split(_mapping(image, lattice)[:3], [3], axis=1)
    aligned = np.allclose(turn, np.eye(3), atol=1e-4) and np.allclose(shift, np.rint(shift), atol=0.05)
    return aligned and not image.IsEmpty()


def _on_lattice(image: Any, lattice: Any) -> Any:
    """A segment that was copied in from another segmentation keeps its own grid."""
    if _is_on(image, lattice):
        return image
    resampled, tools = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageDataResample
    tools.ResampleOrientedImageToReferenceOrientedImage(image, lattice, resampled, False, True)
    return resampled


def _box(image: Any, lattice: Any) -> NDArray[np.int_]:
    """(2, 3): where an image starts and stops, in the lattice's ijk."""
    return np.rint(_mapping(image, lattice)[:3, 3]).astype(int) + np.reshape(image.GetExtent(), (3, 2)).T + [[0], [1]]


def _padded(image: Any, lattice: Any, start: NDArray[np.int_], stop: NDArray[np.int_]) -> NDArray[Any]:
    array = np.zeros((stop - start)[::-1], np.uint16 if image and image.GetScalarSize() > 1 else np.uint8)
    if image:
        part = array[tuple(map(slice, *(_box(image, lattice) - start)))[::-1]]
        part[...] = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(part.shape)
    return array


def oriented_image(labels: NDArray[np.uint8], ijk_to_node: Matrix) -> Any:
    image = slicer.vtkOrientedImageData()
    image.SetDimensions(labels.shape[::-1])
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(ijk_to_node))
    image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
    vtk_to_numpy(image.GetPointData().GetScalars()).reshape(labels.shape)[...] = labels
    return image


def cropped(image: Any) -> Any:
    """Without its empty margins. Slicer passes over a whole layer for each segment that it edits or deletes."""
    extent, part = [0] * 6, slicer.vtkOrientedImageData()
    slicer.vtkOrientedImageDataResample.CalculateEffectiveExtent(image, extent)
    slicer.vtkOrientedImageDataResample.CopyImage(image, part, extent)
    return part
