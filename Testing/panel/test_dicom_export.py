import zipfile

import numpy as np
import pydicom
import pytest
import slicer

from Testing.host.database import Database
from Testing.io.dicom_files import TRACES, export
from Testing.panel.helpers import add_transform, reopen_scene
from Testing.report.dicom_study import answer, phantom_slices, report_groups, validator_errors


@pytest.fixture
def folder(tmp_path):
    return export(tmp_path / "study", phantom_slices()[0])


def test_an_opened_study_is_exported_on_request_with_the_verdicts(user, folder, tmp_path):
    user.click("openStudy", choose_folder=folder)
    user.panel.reading.set_verdicts({"L4-L5": "bulge"})
    user.click("export", choose_folder=tmp_path / "out")
    assert not (tmp_path / "out/dicom").exists()
    user.ui.dicomBox.checked = True
    user.click("export", choose_folder=tmp_path / "out", confirm=True)
    groups = report_groups(tmp_path / "out")
    assert answer(groups["L4-L5"], "discs.finding") == "discs.finding.herniation"
    assert answer(groups["L4-L5"], "discs.reader_verdict") == "discs.finding.bulge"
    assert "discs.reader_verdict" not in groups["L3-L4"]

    reopen_scene(user, tmp_path)
    with zipfile.ZipFile(tmp_path / "scene.mrb") as scene:
        saved = b"".join(map(scene.read, scene.namelist())).lower()
    assert not [trace for trace in (*TRACES, "1.2.826.1", str(folder).lower()) if trace.encode() in saved]
    user.click("export", choose_folder=tmp_path / "later")
    assert "are not known" in user.message
    assert not (tmp_path / "later").exists()
    assert validator_errors(tmp_path / "out") == []


def test_a_volume_from_the_database_is_exported_unless_it_was_moved_or_replaced(user, folder, tmp_path, monkeypatch):
    database = Database(folder)
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    node = database.load(*database.series)
    user.analyze(t2=node)
    user.ui.dicomBox.checked = True
    user.click("export", choose_folder=tmp_path / "out")
    seg = pydicom.dcmread(tmp_path / "out/dicom/seg.dcm")
    assert {each.ReferencedSOPInstanceUID for each in seg.SourceImageSequence} == database.headers.keys()

    add_transform(node, shift=(0, 0, 9))
    user.click("export", choose_folder=tmp_path / "moved")
    assert "was moved" in user.message
    node.SetAndObserveTransformNodeID(None)
    slicer.util.updateVolumeFromArray(node, np.roll(slicer.util.arrayFromVolume(node), 12, axis=2))
    user.click("analyze")
    user.click("export", choose_folder=tmp_path / "replaced")
    assert "or changed" in user.message
