"""The extension as it is installed, in new processes that can't see the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import pytest

from SpineCADLib import cli
from SpineCADLib.report.result import read_result
from Testing.extension.conftest import BUNDLED, ROOT

SITE = Path(sysconfig.get_path("purelib"))
HOST = ("slicer-core", "vtk", "PyQt5", "PyQt5-Qt5", "PyQt5-sip")
START = """
import json, sys
from Testing.host import application
from Testing.host.user import User, load_segmentation, load_volume
host = application.start()
sys.excepthook = sys.__excepthook__
module = sys.argv[1] + "/SpineCAD.py"
sys.path.insert(0, sys.argv[1])
"""


@pytest.fixture(scope="module")
def bundled_only(tmp_path_factory):
    """A site-packages with only what Slicer has, and the test host."""
    folder = tmp_path_factory.mktemp("site")
    kept = [each for name in (*BUNDLED, *HOST) for each in metadata.distributions(name=name)]
    for name in {file.parts[0] for each in kept for file in each.files} - {".."}:
        (folder / name).symlink_to(SITE / name)
    return folder


def python(*arguments, site=SITE, cwd):
    """With -S, so that the editable install of the checkout is not found."""
    shutil.copytree(ROOT / "Testing" / "host", cwd / "Testing" / "host", dirs_exist_ok=True)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(cwd), str(site)])}
    return subprocess.run(
        [sys.executable, "-S", *arguments], cwd=cwd, env=environment, capture_output=True, text=True, timeout=300
    )


def in_slicer(script, modules, *arguments, **options):
    done = python("-c", START + script, modules, *arguments, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_the_unpacked_archive_starts_lightly_and_passes_its_self_test(installed, tmp_path):
    script = """
before = set(sys.modules)
icon = host.load_module(module).description.icon
at_start = sorted(set(sys.modules) - before)
user = User(host, module)
user.module.SpineCADTest().runTest()
user.settle()
user.ui.kohBox.click()
user.click("export", choose_folder="out")
print(json.dumps([at_start, icon.pixmap(16).isNull(), sys.modules["SpineCADLib"].__file__, user.message]))
user.close()
"""
    at_start, icon_is_missing, library, message = in_slicer(script, installed, cwd=tmp_path)
    assert at_start == ["SpineCADLib", "SpineCADLib.scene", "SpineCADLib.scene.layouts"]  # which import nothing heavy
    assert (icon_is_missing, message) == (False, "Exported to out.")
    assert Path(library).is_relative_to(installed)
    assert (tmp_path / "out" / "report.html").stat().st_size > 10_000


def test_a_checkout_works_and_bundled_packages_alone_judge_the_users_outlines(bundled_only, study, tmp_path):
    script = """
user = User(host, module)
def decline(requirements, constraints):
    raise RuntimeError("User declined package installation")
user.choose(t2=load_volume(sys.argv[2] + "/t2.nrrd"), t1=load_volume(sys.argv[2] + "/t1.nrrd"))
user.click("analyze", install_packages=decline)
declined = user.message
reading = user.analyze(segmentation=load_segmentation(sys.argv[2] + "/out/segmentation.seg.nrrd"))
user.click("confirmRest")
user.click("saveReview", choose_folder=".")
rows = {row.level: vars(row) for row in reading.rows}
print(json.dumps([user.asked[0][1], declined, rows, user.ui.notesLabel.text]))
user.close()
"""
    offered, declined, rows, notes = in_slicer(script, ROOT / "SpineCAD", study, site=bundled_only, cwd=tmp_path)
    assert "onnxruntime>=1.19" in offered
    assert "pip install --no-index --find-links" in declined
    assert "onnxruntime" in notes
    assert (rows["L4-L5"]["status"], "koh" in rows["L4-L5"]["basis"].lower()) == ("ok", True)
    for row in read_result(study / "out" / "result.json").vertebrae:
        assert (rows[row.level]["vcf_class"], rows[row.level]["anterior_mm"]) == (
            row.vcf_class,
            pytest.approx(row.anterior_mm),
        )
    assert (tmp_path / "reviewed" / "labels.csv").exists()


@pytest.mark.parametrize(
    "arguments", [["--help"], [], ["analyze", "absent.nrrd", "--out", "out"], ["batch", "cohort.csv", "--out", "out"]]
)
def test_the_headless_script_exits_as_the_command_does(installed, tmp_path, monkeypatch, capsys, arguments):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cohort.csv").write_text("case,t2\na,absent.nrrd\n")
    done = python(installed / "Resources" / "Scripts" / "headless.py", "--", *arguments, cwd=tmp_path)
    assert done.returncode == cli.main(arguments)
    assert (done.stdout + done.stderr).splitlines()[-1] in "".join(capsys.readouterr())


def test_the_headless_script_exits_even_when_it_is_broken(installed, tmp_path):
    # Slicer runs a script as this does, and would idle for ever after any exception but SystemExit.
    stray = shutil.copy(installed / "Resources" / "Scripts" / "headless.py", tmp_path)
    script = """
import runpy, sys
try:
    runpy.run_path(sys.argv[1], run_name="__main__")
except Exception:
    print("idle")
"""
    done = python("-c", script, stray, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "SpineCADLib" in done.stderr


def test_the_headless_script_says_which_package_is_missing(installed, bundled_only, tmp_path):
    done = python(installed / "Resources" / "Scripts" / "headless.py", "demo", site=bundled_only, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("spinecad: error: Slicer's Python lacks onnxruntime, jinja2.")
