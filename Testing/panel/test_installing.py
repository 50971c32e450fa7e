import subprocess
from importlib import metadata

import numpy as np
import pytest

from SpineCADLib.panel import packages
from Testing.host.user import load_segmentation


@pytest.fixture
def too_old(monkeypatch):
    """Make onnxruntime and jinja2 count as missing, until `install` is called."""
    usual = dict(packages.REQUIREMENTS)
    for name in ("onnxruntime", "jinja2"):
        monkeypatch.setitem(packages.REQUIREMENTS, name, ">=999")
    return lambda: packages.REQUIREMENTS.update(usual)


def test_one_question_installs_all_that_is_missing_and_holds_the_rest(too_old, user, images):
    def install(requirements, constraints):
        pins = constraints.read_text().split()
        assert requirements == ["onnxruntime>=999", "jinja2>=999"]
        assert {f"numpy=={np.__version__}", f"simpleitk=={metadata.version('SimpleITK')}"} <= set(pins)
        assert not any(pin.startswith("onnxruntime==") for pin in pins)
        too_old()

    assert not user.asked
    user.choose(**images)
    user.click("analyze", install_packages=install)
    assert user.sees_findings


def test_the_remains_of_an_interrupted_pip_do_not_stop_the_install(too_old, user, images, tmp_path, monkeypatch):
    (remains := tmp_path / "~one-1.0.dist-info").mkdir()
    (remains / "METADATA").write_text("Name: gone\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    user.choose(**images)
    user.click("analyze", install_packages=lambda *_: too_old())
    assert user.sees_findings


def offline(*_):
    raise subprocess.CalledProcessError(1, "pip install")


def test_a_failed_install_explains_wheel_files_and_is_not_repeated_unasked(too_old, user, images, study):
    user.choose(**images)
    user.click("analyze", install_packages=offline)
    assert "Slicer's Python lacks onnxruntime" in user.message
    assert "wheel files" in user.message
    user.analyze(segmentation=load_segmentation(study / "out" / "segmentation.seg.nrrd"))
    user.click("export", install_packages=offline)
    assert user.asked[-1][:2] == ("install_packages", ["jinja2>=999"])
    assert user.sees_findings
