"""The panel and the headless script. The panel runs on real MRML and Qt, but no view is rendered."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.images.scans import write_series
from SpineCADLib.io.tables.cohorts import read_cohort
from SpineCADLib.phantom import generate_exam
from SpineCADLib.scene import HOME
from Testing.benchmarks.study import REAL_STUDY, REPEATS, resized

COHORT = 40
_START = """
import time
from Testing.host import application, user
host = application.start()
start = time.perf_counter()
host.load_module(user.MODULE)
print(time.perf_counter() - start)
"""


def measure(data: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    starts = [
        subprocess.run([sys.executable, "-c", _START], cwd=HOME, capture_output=True, check=True) for _ in range(3)
    ]
    yield (
        "What the module adds to Slicer's start",
        f"{1000 * statistics.median(float(each.stdout) for each in starts):.1f} ms",
    )

    cases, phantom = read_cohort(data / "sudirman" / "cases.csv")[:COHORT], generate_exam()
    t1, t2 = (resized(scan, (15, 512, 512)) for scan in (phantom.find(Weighting.T1), phantom.find(Weighting.T2)))
    studies = {
        "one real T1 + T2 slice": dict(cases[0].images),
        "synthetic T1 + T2 of 15 x 512 x 512": {"t2": scratch / "t2.nrrd", "t1": scratch / "t1.nrrd"},
        "synthetic T2 of 120 x 640 x 640": {"t2": scratch / "large.nrrd"},
    }
    for name, scan in (("t1", t1), ("t2", t2), ("large", resized(phantom.find(Weighting.T2), (120, 640, 640)))):
        write_series(scan, scratch / f"{name}.nrrd")
    dicom = data / "dicom/ge"
    yield from _panel(studies, dicom)

    commands = {
        what: ["analyze", *(f"--{kind}={path}" for kind, path in files.items())] for what, files in studies.items()
    }
    commands[REAL_STUDY] = ["analyze", dicom]
    table = scratch / "headless.csv"
    rows = ('{},"{t1}","{t2}"\n'.format(case.name, **dict(case.images)) for case in cases)
    table.write_text("case,t1,t2\n" + "".join(rows), "utf-8")
    commands[f"a cohort of {len(cases)} real slices"] = ["batch", table]
    for number, (what, arguments) in enumerate(commands.items()):
        command = [
            sys.executable,
            HOME / "Resources/Scripts/headless.py",
            *arguments,
            f"--out={scratch}/headless-{number}",
        ]
        seconds = _seconds(partial(subprocess.run, command, check=True, capture_output=True))
        yield f"Headless script, {what}, Slicer's own start apart", f"{seconds:.2f} s"


def _panel(studies, dicom):
    import slicer

    from Testing.host import application
    from Testing.host.user import User, load_volume

    hook = sys.excepthook
    user = User(application.start())
    try:
        for what, files in studies.items():
            user.analyze(**{kind: load_volume(path) for kind, path in files.items()})
            yield from _steps(user, what)
            slicer.mrmlScene.Clear(0)
        user.settle()
        seconds = _seconds(partial(user.click, "openStudy", choose_folder=dicom))
        yield f"Panel, Open DICOM with its analysis, {REAL_STUDY}", f"{1000 * seconds:.0f} ms"
        yield from _steps(user, REAL_STUDY)
    finally:
        user.close()
        sys.excepthook = hook


def _steps(user, what):
    return ((f"Panel, {step}, {what}", f"{1000 * seconds:.0f} ms") for step, seconds in _step_times(user))


def _step_times(user):
    """The median time of each step. An edit's time is that of the update after it, without the 40 ms wait."""
    from Testing.panel.helpers import erase_top, move_point

    def median(action, before=lambda: None):
        return statistics.median(before() or _seconds(action) for _ in range(REPEATS))

    yield "Analyze", median(user.ui.analyzeButton.click)
    reading = user.panel.reading
    rows = iter([3, 4] * REPEATS)
    yield "click a row", median(lambda: user.ui.discsTable.selectRow(next(rows)))
    yield "move a landmark", median(user.panel.update, partial(move_point, reading.record.points, "L4 #7", down=0.3))
    yield "edit a segment", median(user.panel.update, partial(erase_top, reading, "L2", 0.06))


def _seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
