import pytest
import slicer

from SpineCADLib.scene import current
from SpineCADLib.scene.choices import Choices
from Testing.host.user import load_segmentation, load_volume
from Testing.panel.helpers import (
    visible_overlays,
)


def test_choosing_another_patient_leaves_nothing_of_the_last_and_loses_nothing(user, reading, images, study):
    user.pick("lowestLevel", "L5")
    user.click_row("L3")
    user.pick("verdict", "indeterminate")
    cells, other = user.tables, load_volume(study / "t2.nrrd")
    user.choose(t2=other)
    assert not user.sees_findings
    assert not visible_overlays()
    assert (user.ui.t1Selector.currentNode(), user.ui.lowestLevelBox.currentText) == (None, "Automatic")
    second = user.analyze()
    user.choose(t2=images["t2"])
    assert (user.tables, user.ui.t1Selector.currentNode()) == (cells, images["t1"])
    assert reading.record.outlines in visible_overlays()
    assert second.record.outlines not in visible_overlays()


def test_clearing_a_selector_first_does_not_pair_two_patients(user, reading, study):
    user.choose(t2=None)
    user.choose(t2=load_volume(study / "t2.nrrd"))
    assert user.ui.t1Selector.currentNode() is None


@pytest.mark.parametrize("leave", ["clear", "delete"])
def test_the_last_patients_outlines_and_options_do_not_stay_chosen(user, images, study, leave):
    user.pick("lowestLevel", "L4")
    user.analyze(**images, segmentation=load_segmentation(study / "out" / "segmentation.seg.nrrd"))
    for role, image in images.items():
        user.choose(**{role: None}) if leave == "clear" else slicer.mrmlScene.RemoveNode(image)
    user.choose(t2=(other := load_volume(study / "t2.nrrd")))
    assert current.current_choices() == Choices.of(t2=other)


def test_the_t1_of_a_deleted_t2_is_not_paired_with_the_next_patient(user, reading, images, study):
    slicer.mrmlScene.RemoveNode(images["t2"])
    user.choose(t2=load_volume(study / "t2.nrrd"))
    assert user.ui.t1Selector.currentNode() is None


def test_adding_a_t1_keeps_the_users_outlines_chosen(user, images, study):
    outlines = load_segmentation(study / "out" / "segmentation.seg.nrrd")
    user.analyze(t2=images["t2"], segmentation=outlines)
    user.choose(t1=images["t1"])
    assert current.current_choices() == Choices.of(**images, segmentation=outlines)


def test_points_by_hand_stay_with_their_image(user, images, study):
    user.choose(t2=images["t2"])
    user.click("place")
    user.click("guideSkip")
    instruction = user.ui.guideLabel.text
    user.choose(t2=load_volume(study / "t2.nrrd"))
    assert (user.ui.guideGroup.visible, current.current_choices().landmarks, visible_overlays()) == (False, (), [])
    user.choose(t2=images["t2"])
    user.click("place")
    assert user.ui.guideLabel.text == instruction


def test_a_table_view_lets_go_of_the_last_patient(user, reading, study):
    view = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTableViewNode")
    view.SetTableNodeID(reading.record.node.GetNodeReferenceID("discs"))
    user.choose(t2=load_volume(study / "t2.nrrd"))
    assert view.GetTableNode() is None


def show_in_views(volume):
    """As loading a volume does."""
    logic = slicer.app.applicationLogic()
    logic.GetSelectionNode().SetActiveVolumeID(volume.GetID())
    logic.PropagateVolumeSelection(0)


def under_patient(name, *volumes):
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), name), "study")
    for volume in volumes:
        hierarchy.CreateItem(study, volume)


def test_loading_another_patient_into_the_views_puts_the_findings_away(user, reading, images, study):
    axial, stranger = load_volume(study / "t1.nrrd"), load_volume(study / "t2.nrrd")
    under_patient("Doe^Jane", *images.values(), axial)
    show_in_views(axial)
    user.settle()
    assert user.sees_findings
    show_in_views(stranger)
    user.settle()
    assert not user.sees_findings
    assert not visible_overlays()
    user.click("showAgain")
    assert user.sees_findings
    assert reading.record.outlines in visible_overlays()


def test_scans_of_two_dicom_patients_are_refused(user, images):
    under_patient("A", images["t1"])
    under_patient("B", images["t2"])
    user.choose(**images)
    user.click("analyze")
    assert "different patients" in user.message


def test_a_dicom_series_that_is_not_mri_is_refused(user, images):
    under_patient("A", images["t2"])
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    hierarchy.SetItemAttribute(hierarchy.GetItemByDataNode(images["t2"]), "DICOM.Modality", "CT")
    user.choose(t2=images["t2"])
    user.click("analyze")
    assert user.message == "t2 is a CT scan. SpineCAD reads MRI only."
