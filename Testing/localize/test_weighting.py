import os
import shutil
from pathlib import Path

import pytest

from SpineCADLib import analyze

STACKS = Path(os.environ.get("SPINECAD_DATA", "absent"), "stacks")
pytestmark = pytest.mark.skipif(not STACKS.is_dir(), reason="needs real scans")


def test_a_stir_given_as_t2_gives_no_pfirrmann_grade():
    found = analyze(t2=STACKS / "ak_stir.nrrd")
    assert found.spines.primary.weighting == "STIR"
    assert not any(row.pfirrmann for row in found.discs)
    assert any(row.middle_mm for row in found.vertebrae)


def test_a_series_that_the_pixels_reject_gives_way_to_the_next(tmp_path):
    shutil.copy(STACKS / "ak_t2.nrrd", tmp_path / "sub-1_run-1_T2w.nrrd")
    shutil.copy(STACKS / "ak_stir.nrrd", tmp_path / "sub-1_run-2_T2w.nrrd")
    exam = analyze(tmp_path).spines.exam
    assert [(each.weighting, each.key[-10]) for each in exam.sagittal] == [("T2", "1"), ("STIR", "2")]
