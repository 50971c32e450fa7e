"""Generated cohorts in the shapes that the studies must take. All are synthetic."""

import csv

import numpy as np
import openpyxl
from PIL import Image
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.masks.seg_nrrd import write_segmentation
from Testing.io import dicom_files
from Testing.known_spine import known_spine, sagittal_grid

PIXEL_MM = 1.0
SLICES = 3


def write_table(path, *rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def read_table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fractured_spine(number):
    """A T1 slice, its outlines, and the class of each fractured body. Odd patients have cancer."""
    random = np.random.default_rng(number)
    cause = ("benign", "malignant")[number % 2]
    fractured = anatomy.LUMBAR_BODIES[number % 3], anatomy.LUMBAR_BODIES[3]
    changes = {body: {"signal": random.normal(500, 20)} for body in anatomy.LUMBAR_BODIES}
    for body in fractured:
        wedge = {"heights": tuple(random.normal((16, 16, 25), 1)), "signal": random.normal(460, 25)}
        crush = {"heights": tuple(random.normal((18, 16, 19), 1)), "signal": random.normal(290, 25), "bow": 3}
        changes[body] = wedge if cause == "benign" else crush
    inputs = known_spine(PIXEL_MM, random.uniform(-8, 8), image=True, **changes)
    voxels = inputs.exam.find(Weighting.T1).voxels
    mottled = voxels * (1 + 0.2 * ndimage.gaussian_filter(random.normal(size=voxels.shape), (0, 1, 1)))
    return mottled, inputs.outlines, dict.fromkeys(fractured, cause)


def as_stack(outlines):
    labels = outlines.labels.repeat(SLICES, 0)
    return Outlines(labels, sagittal_grid(labels.shape, PIXEL_MM), outlines.names)


def tiff_cohort(folder, patients):
    """The fracture paper's shape: 8-bit slices with no pixel size, and one binary mask of L1-L5 each."""
    cases, labels = [("case", "t1", "segmentation")], [("case", "level", "vcf_class")]
    for number in range(patients):
        voxels, outlines, causes = fractured_spine(number)
        mask = np.any([outlines.mask(body, 0) for body in anatomy.LUMBAR_BODIES], axis=0)
        Image.fromarray((255 * voxels[0] / voxels.max()).astype(np.uint8)).save(folder / f"p{number}.tif")
        Image.fromarray(mask.astype(np.uint8) * 255).save(folder / f"p{number}_mask.tif")
        cases.append((f"p{number}", f"p{number}.tif", f"p{number}_mask.tif"))
        labels += [(f"p{number}", body, causes.get(body, "normal")) for body in anatomy.LUMBAR_BODIES]
    return write_table(folder / "cases.csv", *cases), write_table(folder / "labels.csv", *labels)


def dicom_cohort(folder, patients):
    """The Zenodo set's shape: T1 DICOM, only the fractured bodies outlined, and a workbook with no normal class."""
    cases, workbook = [("case", "t1", "segmentation")], openpyxl.Workbook()
    workbook.active.append(("Patient ID", "Age", "Class", "Segmented Vertebra"))
    for number in range(patients):
        voxels, outlines, causes = fractured_spine(number)
        fractured = as_stack(outlines).renamed({name: None for name in outlines.names if name not in causes})
        series = dicom_files.series(voxels.repeat(SLICES, 0), fractured.grid, 1, **dicom_files.T1)
        dicom_files.export(folder / f"p{number}", series)
        write_segmentation(fractured, None, folder / f"p{number}.seg.nrrd")
        cases.append((f"p{number}", f"p{number}", f"p{number}.seg.nrrd"))
        workbook.active.append((f"p{number}", 70, causes["L4"].title(), ", ".join(causes)))
    workbook.save(folder / "labels.xlsx")
    return write_table(folder / "cases.csv", *cases), folder / "labels.xlsx"


def disc_cohort(folder, patients):
    """Outlines with no image. The two lowest discs are often herniated, and L3-L4 in one patient."""
    cases, labels = [("case", "segmentation")], [("case", "level", "finding")]
    for number in range(patients):
        random = np.random.default_rng(number)
        herniated = {"L3-L4": number == 0, "L4-L5": number % 2 == 0, "L5-S1": number % 3 == 0}
        reach = {
            disc[:2]: {"reach": random.normal(6 if herniated.get(disc) else 1.5, 0.7)} for disc in anatomy.LUMBAR_DISCS
        }
        outlines = known_spine(PIXEL_MM, random.uniform(-8, 8), **reach).outlines
        write_segmentation(outlines, None, folder / f"p{number}.seg.nrrd")
        cases.append((f"p{number}", f"p{number}.seg.nrrd"))
        labels += [(f"p{number}", disc, "herniation" if yes else "bulge") for disc, yes in herniated.items()]
    return write_table(folder / "cases.csv", *cases), write_table(folder / "labels.csv", *labels)
