import subprocess
import sys
from pathlib import Path

import pytest
import SimpleITK as sitk

from SpineCADLib import __version__
from SpineCADLib.cli import main
from SpineCADLib.io.files import LEDGER
from SpineCADLib.report.outputs import NAMES, write_outputs
from SpineCADLib.report.result import read_result
from Testing.report.samples import phantom_findings, read_rows, run_with_no_room, snapshot, write_phantom

ANALYZE = "analyze --t1 t1.nrrd --t2 t2.nrrd --out out"


@pytest.fixture
def spinecad(tmp_path, monkeypatch, capsys):
    """Run a command beside the phantom's images; give its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)
    write_phantom(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "SpineCADLib", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in ("demo", "analyze", "batch", "features", "evaluate", "train"))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "jinja2", "PIL", "SimpleITK", "tqdm"}


def test_version(spinecad):
    assert spinecad("--version") == (0, f"spinecad {__version__}\n", "")


def test_demo(spinecad):
    code, printed, _ = spinecad("demo")
    assert code == 0
    assert "synthetic" in printed
    axials = ["axial.nrrd", *(f"axial_{number}.nrrd" for number in range(2, 7))]
    assert set(snapshot("spinecad-demo")) == {*NAMES, LEDGER, "t1.nrrd", "t2.nrrd", *axials}
    options = " ".join(f"--axial spinecad-demo/{name}" for name in axials)
    assert spinecad(f"analyze --t1 spinecad-demo/t1.nrrd --t2 spinecad-demo/t2.nrrd {options} --out again")[0] == 0
    first, again = (read_result(Path(folder, "result.json")) for folder in ("spinecad-demo", "again"))
    for column in ("finding", "sac", "foramen_left", "foramen_right"):
        assert [getattr(row, column) for row in first.discs] == [getattr(row, column) for row in again.discs]
    assert (first.provenance.inputs, again.provenance.inputs) == (("phantom",), ("t2", "t1", "axial"))


def test_analyze_writes_and_prints_the_findings(spinecad):
    code, printed, errors = spinecad(f"{ANALYZE} --case =1+1 --lowest-level L5")
    assert (code, errors) == (0, "")
    assert printed.endswith(f"Report: {Path('out/report.html')}\n")
    assert "fracture" in printed.split("Impression:\n")[1].splitlines()[0]
    assert set(snapshot("out")) == {*NAMES, LEDGER}
    result, discs = read_result(Path("out/result.json")), read_rows("out/discs.csv")
    assert (result.provenance.inputs, result.provenance.settings["lowest_level"]) == (("t2", "t1"), "L5")
    assert {row["case"] for row in discs} == {"'=1+1"}
    assert [float(row["height_mm"]) for row in discs] == pytest.approx(
        [row.height_mm for row in result.discs], abs=0.0051
    )
    assert all(f"\n{row['level']} " in printed for row in (*discs, *read_rows("out/vertebrae.csv")))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND"),
        ("analyse", "invalid choice"),
        ("analyze t2.nrrd", "--out"),
        ("analyze absent.nrrd --out out", "absent.nrrd"),
        ("analyze t2.nrrd --out t1.nrrd", "is a file"),
        ("analyze t2.nrrd --model t1.nrrd --out out", "t1.nrrd"),
        ("analyze t2.nrrd --pixel-size nan --out out", "pixel size 'nan'"),
        ("batch . --out out --lowest-level X9", "lowest level 'X9'"),
        ("batch t2.nrrd --out out", "use `spinecad analyze`"),
        ("batch absent.csv --out out", "absent.csv"),
        ("batch . --out out --jobs 0", "--jobs"),
        ("batch . --out reviewed", "reviewed cases"),
        ("demo --out .", "t1.nrrd was not written by SpineCAD"),
    ],
)
def test_bad_usage_gets_one_message_and_writes_nothing(spinecad, line, cause):
    before = snapshot(".")
    code, printed, errors = spinecad(line)
    assert (code, printed, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert snapshot(".") == before
    assert not Path("out").exists()


def test_outlines_corrected_in_place_are_used_and_never_lost(spinecad):
    spinecad(ANALYZE)
    path = "out/segmentation.seg.nrrd"
    image = sitk.ReadImage(path)
    image[:, : image.GetSize()[1] // 2, :] = 0
    sitk.WriteImage(image, path)
    before = snapshot("out")
    code, _, errors = spinecad(ANALYZE)
    assert code == 2
    assert "segmentation.seg.nrrd was changed" in errors
    assert snapshot("out") == before
    assert spinecad(f"{ANALYZE} --segmentation {path}")[0] == 0
    assert Path(path).read_bytes() == before["segmentation.seg.nrrd"]
    assert Path("out/result.json").read_bytes() != before["result.json"]
    assert spinecad(ANALYZE)[0] == 2


def test_export_from_a_scene_is_replaced_only_by_another(spinecad):
    for _ in range(2):
        write_outputs(phantom_findings(), Path("out"))
    before = snapshot("out")
    assert "export from Slicer" in spinecad(ANALYZE)[2]
    assert snapshot("out") == before


def test_no_room_keeps_the_earlier_results(spinecad):
    spinecad(ANALYZE)
    before = snapshot("out")
    done = run_with_no_room(f"{ANALYZE} --case other")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "too large" in done.stderr
    assert snapshot("out") == before
