"""`seg.dcm`: the outlines as a binary Segmentation, which is the kind that archives and viewers know best."""

import copy
from collections.abc import Sequence

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import MRImageStorage
from pydicom.valuerep import DSfloat

from SpineCADLib import __version__
from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Effect, joined
from SpineCADLib.core.geometry import Points, from_sagittal, unit
from SpineCADLib.core.result import Analysis
from SpineCADLib.io.dicom.references import Instance, References
from SpineCADLib.io.masks.dicom_seg import CONCERNS_ELEMENT
from SpineCADLib.io.masks.segments import concerns_tag
from SpineCADLib.report.dicom import study
from SpineCADLib.report.dicom.codes import site

_SERIES_NUMBER = 9001
_LONGEST_DESCRIPTION = 1024


def segmentation(analysis: Analysis, references: References, header: Dataset) -> hd.seg.Segmentation:
    spine = analysis.spines.primary
    names = list(spine.outlines.boxes)
    numbers = np.array([0, *(names.index(name) + 1 if name in names else 0 for name in spine.outlines.names)], np.uint8)
    seg = hd.seg.Segmentation(
        _plain_slices(references, header),
        numbers[from_sagittal(spine.outlines.labels, references.grid)],
        hd.seg.SegmentationTypeValues.BINARY,
        [_description(number, name, analysis) for number, name in enumerate(names, 1)],
        sop_instance_uid=study.new_uid(),
        instance_number=1,
        content_label="SPINECAD",
        content_description=study.WARNING,
        **study.new_series(_SERIES_NUMBER, "outlines"),
    )
    _refer_to_instances(seg, references)
    return seg


def _description(number: int, name: str, analysis: Analysis) -> hd.seg.SegmentDescription:
    kinds, concerns = hd.seg.SegmentAlgorithmTypeValues, analysis.spines.primary.concerns
    item = hd.seg.SegmentDescription(
        number,
        name,
        codes.SCT.AnatomicalStructure,
        site(name),
        kinds.AUTOMATIC if analysis.spines.by_network else kinds.SEMIAUTOMATIC,
        hd.AlgorithmIdentificationSequence(study.PRODUCT, codes.DCM.ArtificialIntelligence, __version__),
        tracking_uid=study.new_uid(),
        tracking_id=name,
        display_color=hd.color.CIELabColor.from_rgb(*(round(255 * part) for part in anatomy.colour(name))),
    )
    _add_concerns(item, concerns, name)
    return item


def _add_concerns(item: Dataset, concerns: Sequence[Concern], name: str) -> None:
    """In words for a viewer, and as data for SpineCAD."""
    if warnings := joined(each for each in concerns if each.level in ("", name) and each.effect is not Effect.NOTE):
        item.SegmentDescription = warnings[:_LONGEST_DESCRIPTION]
    if lasting := concerns_tag(concerns, name):
        group, offset, creator = CONCERNS_ELEMENT
        item.private_block(group, creator, create=True).add_new(offset, "UT", lasting)


def _plain_slices(references: References, header: Dataset) -> list[Dataset]:
    """A classic header for each slice of the grid, with the slice's index for a UID.

    highdicom takes one whole file of frames, or files whose orientations agree to the last digit. Real series also
    come as some frames of a file, as several such files, and with gaps.
    """
    grid, slices = references.grid, []
    step, down, along = grid.affine[:3, :3].T
    spacing = abs(step @ unit(np.cross(along, down)))
    for index in range(grid.shape[0]):
        plain = Dataset({element.tag: element for element in header if element.tag.group != 0x0028})
        for keyword, value in {
            "SOPClassUID": MRImageStorage,
            "SOPInstanceUID": str(index),
            "Rows": grid.shape[1],
            "Columns": grid.shape[2],
            "ImagePositionPatient": _decimals(grid.to_patient([index, 0, 0])),
            "ImageOrientationPatient": _decimals(np.append(unit(along), unit(down))),
            "PixelSpacing": _decimals(np.linalg.norm([down, along], axis=1)),
            "SpacingBetweenSlices": _decimals([spacing]),
            "SliceThickness": _decimals([spacing]),
            "LossyImageCompression": header.get("LossyImageCompression") or "00",
        }.items():
            plain.pop(keyword, None)  # the element is shared with the other slices
            setattr(plain, keyword, value)
        slices.append(plain)
    return slices


def _decimals(values: Points | list[float]) -> list[DSfloat]:
    return [DSfloat(round(float(value), 8), auto_format=True) for value in values]


def _refer_to_instances(seg: Dataset, references: References) -> None:
    """Put the real files and frames in the place of `_plain_slices`."""
    for group in seg.PerFrameFunctionalGroupsSequence:
        group.DerivationImageSequence = copy.deepcopy(group.DerivationImageSequence)  # a slice's frames share it
        source = group.DerivationImageSequence[0].SourceImageSequence[0]
        if instance := references.instances.get(int(source.ReferencedSOPInstanceUID)):
            source.update(_reference(instance))
            if instance.frame:
                source.ReferencedFrameNumber = instance.frame
        else:
            group.DerivationImageSequence = []
    files = {instance.uid: instance for instance in references.instances.values()}.values()
    seg.SourceImageSequence = list(map(_reference, files))
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(map(_reference, files))


def _reference(instance: Instance) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = instance.sop_class, instance.uid
    return item
