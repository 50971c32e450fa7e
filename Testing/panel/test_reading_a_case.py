import numpy as np
import pytest
import slicer

from SpineCADLib.core import anatomy
from SpineCADLib.report.result import read_result
from Testing.host.slice_view import SliceView
from Testing.panel.helpers import assert_same_findings, mask_of, position, row


def test_an_empty_panel_says_what_to_choose(user):
    assert not user.sees_findings
    user.click("analyze")
    assert user.message == "Choose a T2 volume, a T1 volume or both."


def test_the_sample_is_one_click_away_and_its_abnormal_rows_stand_out(user):
    user.click("sample")
    findings = {level: cells[0].removeprefix("⚠ ") for level, cells in user.tables.items()}
    assert findings["L4-L5"] == "herniation suspected"
    assert (findings["L1"], findings["L2"], findings["L3"]) == (
        "benign pattern",
        "no fracture seen",
        "malignant pattern",
    )
    assert [user.item(level).font().bold() for level in ("L4-L5", "L3", "L2")] == [True, True, False]
    assert user.item("L3").background().color().alpha() > user.item("L2").background().color().alpha()
    assert "synthetic" in user.ui.notesLabel.text.lower()


def test_the_logic_analyzes_the_sample_and_an_open_panel_shows_it(user):
    reading = user.module.SpineCADLogic().analyze_sample()
    user.settle()
    assert (user.panel.reading, user.ui.t2Selector.currentNode().GetName()) == (reading, "Sample T2")


def test_results_are_ordinary_nodes_in_one_folder(reading):
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    results = [reading.record.node.GetNodeReference(role) for role in ("outlines", "points", "discs", "vertebrae")]
    folders = {hierarchy.GetItemName(hierarchy.GetItemParent(hierarchy.GetItemByDataNode(node))) for node in results}
    assert folders == {"SpineCAD: t2"}
    table = results[2].GetTable()
    levels = table.GetColumnByName("level")
    herniated = table.GetColumnByName("finding").GetValue(levels.LookupValue("L4-L5"))
    assert (table.GetNumberOfRows(), herniated) == (len(reading.result.discs), row(reading.result, "L4-L5").finding)
    np.testing.assert_array_equal(mask_of(reading, "L3"), reading.analysis().spines.primary.outlines.mask("L3"))


def test_segments_are_named_coloured_and_coded_in_the_shipped_terminology(reading):
    segmentation, terminologies = reading.record.outlines.GetSegmentation(), slicer.modules.terminologies.logic()
    segments = {each.GetName(): each for each in map(segmentation.GetSegment, segmentation.GetSegmentIDs())}
    assert {*anatomy.LUMBAR_BODIES, *anatomy.LUMBAR_DISCS, "S1", "canal"} <= set(segments)
    assert segments["L4"].GetColor() != segments["L5"].GetColor() != segments["L4-L5"].GetColor()
    assert "SCT^11994002^L4 vertebra" in segments["L4"].GetTerminology()
    for name, segment in segments.items():
        entry = slicer.vtkSlicerTerminologyEntry()
        assert terminologies.DeserializeTerminologyEntry(segment.GetTerminology(), entry)
        code = entry.GetTypeObject().GetCodeValue()
        assert (entry.GetTerminologyContextName(), code) == ("SpineCAD", anatomy.snomed_code(name)[0])


def test_the_terminology_has_every_code(reading):
    terminologies, category = slicer.modules.terminologies.logic(), slicer.vtkSlicerTerminologyCategory()
    assert terminologies.GetNthCategoryInTerminology("SpineCAD", 0, category)
    found = {}
    for index in range(terminologies.GetNumberOfTypesInTerminologyCategory("SpineCAD", category)):
        kind = slicer.vtkSlicerTerminologyType()
        terminologies.GetNthTypeInTerminologyCategory("SpineCAD", category, index, kind)
        found[kind.GetSlicerLabel()] = kind.GetCodeValue(), kind.GetCodeMeaning()
    assert found == anatomy.SNOMED


def shown_lists(points):
    indices = range(points.GetNumberOfControlPoints())
    return {points.GetNthControlPointLabel(i).split(" #")[0] for i in indices if points.GetNthControlPointVisibility(i)}


def test_clicking_a_disc_jumps_there_and_shows_its_landmarks_and_grid(user, reading):
    points = reading.record.points
    assert shown_lists(points) == set()
    user.click_row("L4-L5")
    assert shown_lists(points) == {"L4", "L5", "L4-L5 disc", "L4-L5 ROI"}
    corners = np.array([position(points, f"L4-L5 ROI #{number}") for number in (1, 2, 3, 4)])
    view = slicer.util.arrayFromVTKMatrix(slicer.util.getNode("vtkMRMLSliceNodeRed").GetSliceToRAS())
    np.testing.assert_allclose(view[:3, 3], corners.mean(axis=0), atol=1e-3)
    np.testing.assert_allclose(view[:3, :2].T, [(0, -1, 0), (0, 0, 1)], atol=1e-6)  # the front on the left, the head up

    stroke = slicer.util.arrayFromMarkupsControlPoints(slicer.util.getNode("L4-L5 ROI grid"), world=True)
    thirds = 3 * np.linalg.lstsq((corners[[3, 1]] - corners[0]).T, (stroke - corners[0]).T)[0].T
    np.testing.assert_allclose(thirds, np.rint(thirds), atol=1e-3)
    lines = {frozenset(map(tuple, np.rint(thirds[index : index + 2]))) for index in range(len(thirds) - 1)}
    assert lines >= {frozenset(ends) for n in range(4) for ends in ([(n, 0), (n, 3)], [(0, n), (3, n)])}


def test_a_button_goes_to_the_slice_of_greatest_displacement(user, reading):
    user.click_row("L4-L5")
    user.click("peak")
    index = row(reading.result, "L4-L5").slice - 1
    left = reading.analysis().spines.primary.grid.to_patient([index, 0, 0])[0]
    assert slicer.util.getNode("vtkMRMLSliceNodeRed").GetSliceToRAS().GetElement(0, 3) == pytest.approx(-left)


def test_the_measurements_of_the_selected_row_alone_are_markups(user, reading):
    user.click_row("L4-L5")
    user.click_row("L1")
    assert [table.selectedItems() != () for table in (user.ui.discsTable, user.ui.vertebraeTable)] == [False, True]
    drawn = [node for node in slicer.util.getNodesByClass("vtkMRMLMarkupsNode") if "Fiducial" not in node.GetID()]
    assert len(drawn) == sum(marker.level == "L1" for marker in reading.result.markers) > 3
    height = row(reading.result, "L1").anterior_mm
    assert slicer.util.getNode("L1 anterior_mm").GetLineLengthWorld() == pytest.approx(height, abs=0.3)
    assert f"Anterior {height:.1f}" in slicer.util.getNode("L1 labels").GetNthControlPointLabel(0).splitlines()
    assert f"Anterior: {height:.1f} mm" in user.ui.measurementsLabel.text.replace("\N{NO-BREAK SPACE}", " ")
    user.panel._findings.spine_buttons["lordosis_deg"].click()
    user.settle()
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")) == 2
    assert not user.ui.levelGroup.visible


def test_the_overlay_is_rendered_in_a_slice_view(user, reading):
    view = SliceView(user.host.slice_logics[0])
    try:
        coloured = [np.ptp(view.picture(), axis=2) > 40]
        reading.record.set_visible(False)
        coloured.append(np.ptp(view.picture(), axis=2) > 40)
    finally:
        view.close()
    assert coloured[0].sum() > 1000
    assert coloured[1].sum() == 0


def test_rows_that_could_not_be_judged_are_explained(user, images):
    slicer.util.arrayFromVolume(images["t2"])[:, : images["t2"].GetImageData().GetDimensions()[1] * 2 // 5] = 0
    slicer.util.arrayFromVolumeModified(images["t2"])
    reading = user.analyze(t2=images["t2"])
    assert user.tables["L1"][0].startswith("not assessable")
    assert row(reading.result, "L1").note in user.ui.notesLabel.text


def test_export_writes_what_the_command_writes(user, reading, study, tmp_path):
    user.click("export", choose_folder=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {path.name for path in (study / "out").iterdir()}
    assert_same_findings(read_result(tmp_path / "result.json"), read_result(study / "out" / "result.json"))
    assert user.asked[-1] == ("open_in_browser", tmp_path / "report.html")

    user.click("shiftUp")
    before = (tmp_path / "discs.csv").read_bytes()
    user.click("export", choose_folder=tmp_path, confirm=False)
    assert (tmp_path / "discs.csv").read_bytes() == before


def test_another_model_judges_at_once_and_a_bad_file_changes_nothing(user, reading, tmp_path):
    user.ui.kohBox.click()
    user.settle()
    assert "koh" in row(reading.result, "L4-L5").basis.lower()
    before = user.tables
    (tmp_path / "model.json").write_text("{")
    user.click("chooseModels", choose_files=(str(tmp_path / "model.json"),))
    assert "model.json" in user.message
    assert (user.tables, user.ui.modelsEdit.text) == (before, "")


def test_the_logic_works_with_no_panel(user, images, study, tmp_path):
    user.widget.cleanup()
    logic = user.module.SpineCADLogic()
    reading = logic.analyze(**images)
    assert_same_findings(reading.result, read_result(study / "out" / "result.json"))
    reading.set_verdicts({"L4-L5": "bulge"})
    with pytest.raises(Exception, match="discard_edits"):
        logic.analyze(**images)
    assert row(logic.analyze(**images, discard_edits=True).result, "L4-L5").reader_verdict is None
