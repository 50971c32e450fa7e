"""A finding and a series that are declared only here reach every output and the panel."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import slicer

from SpineCADLib import cli
from SpineCADLib.cohort.summary import write_summary
from SpineCADLib.core import anatomy
from SpineCADLib.core.result import Table
from SpineCADLib.findings import catalogue
from SpineCADLib.findings.declaration import Finding, Grade, Measure, Observation, Severity, Unit
from SpineCADLib.measure.morphometry import disc_height
from SpineCADLib.report.result import read_result
from Testing.panel.helpers import reopen_scene
from Testing.report.samples import read_rows


def observe(context, disc):
    spine = context.spine
    found = Observation({"thinning": "marked" if disc == "L2-L3" else "none"})
    height = disc_height(*map(spine.points, anatomy.bodies_beside(disc)))
    found.add_length(spine, disc, "gap_mm", height, spine.slice_of(disc))
    return found


GRADES = {
    "none": Grade("none"),
    "slight": Grade("slight", Severity.MINOR),
    "marked": Grade("marked", Severity.ABNORMAL),
}
MEASURES = (Measure("thinning", "Thinning", grades=GRADES), Measure("gap_mm", "Gap", Unit.MM, colour="#123456"))


@pytest.fixture
def _thinning(study, monkeypatch):
    """After `study`, whose results other tests share."""
    finding = Finding("thinning", "Thinning", Table.DISCS, MEASURES, observe, graded_by="thinning")
    monkeypatch.setattr(catalogue, "FINDINGS", [*catalogue.FINDINGS, finding])


@pytest.mark.usefixtures("_thinning")
def test_a_new_finding_is_in_every_file(study, tmp_path, capsys):
    out = tmp_path / "a"
    assert cli.main(["analyze", f"--t2={study}/t2.nrrd", f"--out={out}"]) == 0
    assert "Thinning marked" in capsys.readouterr().out
    row = read_result(out / "result.json").row("L2-L3")
    assert (row.thinning, row.gap_mm) == ("marked", pytest.approx(row.height_mm, abs=1))
    cells = next(each for each in read_rows(out / "discs.csv") if each["level"] == "L2-L3")
    assert (cells["thinning"], float(cells["gap_mm"]), cells["reader_thinning"]) == ("marked", round(row.gap_mm, 2), "")
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "L2-L3: thinning marked." in page.split('id="draft"')[1].split("</div>")[0]
    assert "Thinning marked" in page.split('class="levels"')[1]
    close_up = next(each for each in page.split('class="close-up"')[1:] if ">L2-L3: " in each)
    assert all(words in close_up for words in ("Gap, mm", f"<td>{row.gap_mm:.1f}</td>", "#123456"))
    write_summary(tmp_path, {"a": "a"}, {})
    index = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert '<option value="finding:thinning">Thinning (1)' in index
    assert "finding:thinning" in index.split('data-groups="')[1].split('"')[0]


@pytest.mark.usefixtures("_thinning")
def test_a_new_finding_has_evidence_and_a_verdict_in_the_panel(user, reading, tmp_path):
    assert (user.tables["L2-L3"][-2], user.item("L2-L3").font().bold()) == ("T", True)
    assert user.item("L2-L3", len(user.tables["L2-L3"]) - 1).toolTip() == "Thinning marked"
    user.click_row("L2-L3")
    gap = reading.result.row("L2-L3").gap_mm
    assert "T: Thinning" in user.ui.marksLabel.text.replace("\N{NO-BREAK SPACE}", " ")
    assert f"Thinning marked.  Gap: {gap:.1f} mm" in user.ui.levelLabel.text.replace("\N{NO-BREAK SPACE}", " ")
    assert slicer.util.getNode("L2-L3 gap_mm").GetDisplayVisibility()
    user.pick("finding", "Thinning")
    user.pick("verdict", "slight")
    row = reopen_scene(user, tmp_path).result.row("L2-L3")
    assert (row.thinning, row.reader_thinning, row.reader_verdict) == ("marked", "slight", None)
    user.click("saveReview", choose_folder=tmp_path)
    (label,) = read_rows(tmp_path / "reviewed" / "labels.csv")
    assert (label["level"], label["thinning"], label["finding"]) == ("L2-L3", "slight", "")
    user.click("shiftUp")
    assert [user.panel.reading.result.row(level).reader_thinning for level in ("L1-L2", "L2-L3")] == ["slight", None]


def test_a_new_role_is_an_option_a_column_an_argument_a_selector_and_a_file(study, tmp_path):
    command = [sys.executable, "-m", "Testing.panel.new_role", study, tmp_path]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    assert (next(tmp_path.glob("reviewed/cases/*")) / "stir.nrrd").exists()
