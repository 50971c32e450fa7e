"""DICOM studies as hospitals export them."""

import random
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid

from SpineCADLib.core.geometry import Grid

IDENTITY = {
    "PatientName": "Quillfeather^Zebedee",
    "PatientID": "MRN55512345",
    "PatientBirthDate": "19410923",
    "AccessionNumber": "ACC7788991",
}
TRACES = ("quillfeather", "zebedee", "mrn55512345", "19410923", "acc7788991")
T1 = {"SeriesDescription": "t1_tse_sag", "RepetitionTime": 550, "EchoTime": 10}
T2 = {"SeriesDescription": "t2_tse_sag", "RepetitionTime": 3500, "EchoTime": 100}


def series(voxels, grid, number, **fields):
    """One classic MR file for each slice of (k, j, i) voxels."""
    spacing = np.linalg.norm(grid.affine[:3, :3], axis=0)
    directions = grid.affine[:3, :3] / spacing
    slices = []
    for index, plane in enumerate(voxels):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID = uid.MRImageStorage
        dataset.set_pixel_data(np.ascontiguousarray(plane, np.uint16), "MONOCHROME2", 12)
        dataset.update(
            IDENTITY
            | {
                "Modality": "MR",
                "ImageType": ["ORIGINAL", "PRIMARY", "M", "ND"],
                "StudyInstanceUID": "1.2.826.1",
                "SeriesInstanceUID": f"1.2.826.1.{number}",
                "SeriesNumber": number,
                "InstanceNumber": index + 1,
                "ImagePositionPatient": _decimals(grid.to_patient([index, 0, 0])),
                "ImageOrientationPatient": _decimals([*directions[:, 2], *directions[:, 1]]),
                "PixelSpacing": _decimals(spacing[1:]),
                "SliceThickness": round(spacing[0], 4),
            }
            | fields
        )
        slices.append(dataset)
    return slices


def _decimals(values):
    return [round(float(value), 6) for value in values]


def axial_series(number, **fields):
    affine = np.array([[0, 0, 1, -30], [0, 1, 0, -20], [4.5, 0, 0, 0], [0, 0, 0, 1]], float)
    voxels = np.random.default_rng(number).integers(0, 200, (18, 60, 60))
    return series(voxels, Grid(voxels.shape, affine), number, **(T2 | {"SeriesDescription": "t2_tse_tra"} | fields))


def decoys(scan):
    """All that a real study holds beside its sagittal T1 and T2, with higher numbers and other pixels."""
    others = [
        {"SeriesDescription": "localizer", "RepetitionTime": 8, "EchoTime": 4},
        T2 | {"SeriesDescription": "", "InversionTime": 160},
        T2 | {"SeriesDescription": "Sag T2", "ScanOptions": ["PFP", "FS"]},
        T2 | {"SeriesDescription": "T2W_SPAIR sag"},
        T1 | {"ContrastBolusAgent": "Gadovist"},
        T1 | {"SeriesDescription": "SAG T1 +C"},
        T2 | {"SeriesDescription": "t2_tse_sag_HWS"},
    ]
    noise = np.random.default_rng(1).integers(0, 200, scan.grid.shape)
    stacks = [series(noise, scan.grid, number, **fields) for number, fields in enumerate(others, 20)]
    return [dataset for stack in (*stacks, axial_series(30)) for dataset in stack]


def enhanced(slices):
    """The slices as one enhanced multi-frame file."""

    def group(source, **macros):
        item = pydicom.Dataset()
        for macro, fields in macros.items():
            inner = pydicom.Dataset()
            inner.update({field: source[field.removeprefix("Effective")].value for field in fields})
            setattr(item, macro, [inner])
        return item

    first, dataset = slices[0], pydicom.Dataset()
    for field in (*IDENTITY, "Modality", "StudyInstanceUID", "SeriesInstanceUID", "SeriesNumber"):
        dataset.add(first[field])
    dataset.SOPClassUID = uid.EnhancedMRImageStorage
    dataset.SharedFunctionalGroupsSequence = [
        group(
            first,
            PixelMeasuresSequence=["PixelSpacing", "SliceThickness"],
            MRTimingAndRelatedParametersSequence=["RepetitionTime"],
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        group(
            frame,
            PlanePositionSequence=["ImagePositionPatient"],
            PlaneOrientationSequence=["ImageOrientationPatient"],
            MREchoSequence=["EffectiveEchoTime"],
        )
        for frame in slices
    ]
    dataset.set_pixel_data(np.stack([frame.pixel_array for frame in slices]), "MONOCHROME2", 12)
    return dataset


def encoded(dataset, encoding):
    """`explicit`, `implicit`, `deflated`, `RLE`, or GDCM's lossless `JPEG` or `JPEG2000`."""
    if encoding == "RLE":
        dataset.compress(uid.RLELossless, encoding_plugin="pydicom")
    elif encoding.startswith("JPEG"):
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder, "pixels.dcm"))
            sitk.WriteImage(sitk.GetImageFromArray(dataset.pixel_array), path, True, compressor=encoding)
            packed = pydicom.dcmread(path)
        assert packed.file_meta.TransferSyntaxUID.is_compressed
        dataset.file_meta.TransferSyntaxUID = packed.file_meta.TransferSyntaxUID
        for field in ("PixelData", "BitsStored", "HighBit"):
            dataset[field] = packed[field]
    else:
        dataset.file_meta.TransferSyntaxUID = {
            "explicit": uid.ExplicitVRLittleEndian,
            "implicit": uid.ImplicitVRLittleEndian,
            "deflated": uid.DeflatedExplicitVRLittleEndian,
        }[encoding]
    return dataset


def export(folder, datasets, seed=0):
    """Shuffled names with no endings, in nested folders named after the patient, among stray files."""
    datasets = list(datasets)
    random.Random(seed).shuffle(datasets)
    for index, dataset in enumerate(datasets):
        path = folder / "QUILLFEATHER_ZEBEDEE" / f"SE{index % 3}" / f"IM{index:04}"
        path.parent.mkdir(parents=True, exist_ok=True)
        dataset.save_as(path, enforce_file_format=True)
    (folder / "README.TXT").write_text("Viewer")
    (folder / "Thumbs.db").write_bytes(bytes(range(256)))
    (folder / "preview.jpg").write_bytes(b"\xff\xd8\xff")
    (folder / "broken.dcm").write_bytes(bytes(128) + b"DICM" + b"\xff" * 40)
    (folder / "empty").touch()
    return folder


def zipped(folder):
    with zipfile.ZipFile(path := folder.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path
