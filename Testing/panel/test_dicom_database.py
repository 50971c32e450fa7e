"""A study in Slicer's DICOM database."""

from pathlib import Path

import pytest
import slicer

from SpineCADLib import analyze
from SpineCADLib.scene import nodes, volumes
from Testing.host.database import Database
from Testing.io.dicom_files import axial_series, export
from Testing.panel.helpers import assert_same_findings, move_point
from Testing.report.dicom_study import phantom_slices

T2, T1 = "1.2.826.1.2", "1.2.826.1.3"


@pytest.fixture
def database(user, tmp_path, monkeypatch):
    t2, t1 = phantom_slices()
    database = Database(export(tmp_path / "study", [*t2, *t1, *axial_series(30)]))
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    return database


def test_one_loaded_series_gives_the_whole_study_and_its_results_are_filed_under_it(user, database, tmp_path):
    assert not user.ui.databaseButton.visible
    loaded = database.load(T1)
    user.settle()
    user.click("database")
    reading = user.panel.reading
    chosen = dict(reading.record.choices.volumes)
    assert (list(chosen), chosen["t1"]) == (["t2", "t1", "axial"], loaded)
    assert_same_findings(reading.result, analyze(tmp_path / "study"))
    filed = [*chosen.values(), *reading.record.results("outlines", "points", "discs")]
    assert set(map(nodes.dicom_study, filed)) == {nodes.dicom_study(loaded)} != {None}
    assert not user.ui.databaseButton.visible

    move_point(reading.record.points, "L4 #1", down=2)
    user.choose(t2=None)
    user.click("database")
    assert user.panel.reading.record.node is reading.record.node
    assert user.panel.reading.has_edits


def test_a_volume_that_was_changed_is_not_taken_for_its_series(user, database):
    loaded = database.load(T2)
    slicer.util.arrayFromVolume(loaded)[:, :40] = 0
    user.click("analyze")
    assert user.sees_findings
    assert loaded not in user.panel.reading.record.choices.images


def test_a_lost_file_is_named(user, database):
    database.load(T2)
    lost = database.filesForSeries(T1)[1]
    Path(lost).unlink()
    user.click("analyze")
    assert lost in user.message
    assert not user.sees_findings


def test_the_database_says_what_a_chosen_volume_is(user, database):
    t1 = database.load(T1)
    assert volumes._said_of(t1) == "T1"
    assert volumes._said_of(database.load(T2)) == "T2"
    reading = user.analyze(t1=t1)
    assert nodes.dicom_study(reading.record.outlines) == nodes.dicom_study(t1)
