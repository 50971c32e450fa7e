"""Reading a 15-slice T1 + T2 study in each format."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from SpineCADLib.io.cases import case_from_options, read_case
from Testing.io.dicom_files import T1, T2, encoded, export, series, zipped
from Testing.io.image_files import write_image
from Testing.io.spines import sagittal_grid

# A fresh process, so that the format's own library is part of the time. numpy and scipy, which all need, are not.
_TIMED_READ = """
import sys, time, scipy.ndimage
start = time.process_time()
from SpineCADLib.io.cases import case_from_options, read_case
read_case(case_from_options(sys.argv[1]))
print(time.process_time() - start)
"""


def measure(data: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    real = read_case(case_from_options(data / "volumes/images/zukic15_t2.nrrd")).exam.primary.voxels
    voxels = ndimage.zoom(real * np.uint16(8), np.divide((15, 512, 512), real.shape), order=1)
    grid = sagittal_grid(voxels.shape, (4.4, 0.6, 0.6))

    def dicom(encoding):
        slices = series(voxels, grid, 2, **T2) + series(voxels, grid, 3, **T1)
        return export(scratch / encoding, [encoded(dataset, encoding) for dataset in slices])

    def plain(ending):
        for name in ("t1", "t2"):
            write_image(scratch / ending[1:] / (name + ending), voxels, grid)
        return scratch / ending[1:]

    studies = {
        "DICOM": dicom("explicit"),
        "zipped DICOM": zipped(scratch / "explicit"),
        "JPEG lossless DICOM": dicom("JPEG"),
        "compressed NRRD": plain(".nrrd"),
        "compressed NIfTI": plain(".nii.gz"),
    }
    for kind, path in studies.items():
        seconds = min(float(subprocess.check_output([sys.executable, "-c", _TIMED_READ, path])) for _ in range(3))
        yield f"Read 2 x 15 x 512 x 512 as {kind}, imports included (CPU time)", f"{seconds:.2f} s"
