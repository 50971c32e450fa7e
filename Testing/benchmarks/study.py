"""One study through the command line, as a whole process, and through Python, once loaded."""

import statistics
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
from scipy import ndimage

import SpineCADLib
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.cases import case_from_options, read_case
from SpineCADLib.io.images.scans import write_series
from SpineCADLib.phantom import generate_exam

REPEATS = 7
REAL_STUDY = "a real JPEG 2000 DICOM study, with axials"
# A small go-between, because a child's peak memory starts from that of the process that made it.
_MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


def resized(scan, shape):
    """The same view in other voxels, with fresh noise so that it compresses no better than a real scan."""
    zoom = np.divide(shape, scan.grid.shape)
    voxels = ndimage.zoom(scan.voxels.astype(np.uint16), zoom, order=1)
    voxels += np.random.default_rng(0).integers(0, 8, shape, np.uint16)
    return Series.from_array(voxels, Grid(shape, scan.grid.affine / [*zoom, 1]))


def process(*arguments):
    """The median seconds and peak megabytes of Python with these arguments."""
    command = [sys.executable, "-c", _MEASURED, sys.executable, *map(str, arguments)]
    runs = [[float(word) for word in subprocess.check_output(command).split()] for _ in range(REPEATS)]
    return np.median(runs, axis=0)


def _call(options):
    start = time.perf_counter()
    SpineCADLib.analyze(**options)
    return time.perf_counter() - start


def measure(data, scratch):
    imports = process("-c", "import numpy, SimpleITK, scipy.ndimage, onnxruntime")[0]
    yield "Importing numpy, SimpleITK, scipy.ndimage and onnxruntime", f"{imports:.2f} s"
    phantom, volume = generate_exam(), data / "volumes/images/chu04_t2.nrrd"
    real = read_case(case_from_options(None, t2=volume)).exam.find(Weighting.T2)
    t1, t2 = (resized(scan, (15, 512, 512)) for scan in (phantom.find(Weighting.T1), phantom.find(Weighting.T2)))
    large = resized(replace(real, voxels=real.voxels * np.uint16(4)), (120, 640, 640))
    for name, scan in {"t1": t1, "t2": t2, "large": large}.items():
        write_series(scan, scratch / f"{name}.nrrd")
    studies = {
        REAL_STUDY: {"path": data / "dicom/ge"},
        "one real T1 + T2 slice": {each: data / f"sudirman/images/0020_{each}.nrrd" for each in ("t1", "t2")},
        f"a real T2 of {' x '.join(map(str, real.grid.shape))}": {"t2": volume},
        "synthetic T1 + T2 of 15 x 512 x 512, NRRD": {"t1": scratch / "t1.nrrd", "t2": scratch / "t2.nrrd"},
        "a real T2 enlarged to 120 x 640 x 640": {"t2": scratch / "large.nrrd"},
    }
    for number, (what, files) in enumerate(studies.items()):
        options = {**files, "out": scratch / f"out{number}"}
        arguments = [path if option == "path" else f"--{option}={path}" for option, path in options.items()]
        seconds, megabytes = process("-m", "SpineCADLib", "analyze", *arguments)
        yield (
            f"`spinecad analyze`, {what}",
            f"{seconds:.2f} s ({seconds / imports:.1f} x the imports), {megabytes:.0f} MB",
        )
        yield f"`SpineCADLib.analyze`, {what}", f"{statistics.median(_call(options) for _ in range(REPEATS)):.2f} s"
