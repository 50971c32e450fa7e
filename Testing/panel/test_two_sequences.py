"""T1 and T2 that are chosen the wrong way round, or that don't line up."""

import numpy as np
import pytest
import slicer

from Testing.panel.helpers import add_transform, assert_same_findings, position, reopen_scene, visible_overlays


def shown_beside(image):
    """The names of the overlays in the view that shows an image."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
    view = next(each.GetLayoutName() for each in views if each.GetBackgroundVolumeID() == image.GetID())
    overlays = visible_overlays()
    return [node.GetName() for node in overlays if node.GetDisplayNode().IsDisplayableInView(f"vtkMRMLSliceNode{view}")]


def has_marrow(names):
    return any("marrow_to_disc" in name for name in names)


def centre_of(view):
    return slicer.util.arrayFromVTKMatrix(slicer.util.getNode(f"vtkMRMLSliceNode{view}").GetSliceToRAS())[:3, 3]


def test_a_t1_chosen_as_t2_carries_its_results_and_can_be_edited(user, images):
    reading = user.analyze(t2=images["t1"])
    before = reading.result
    assert "it is a T1" in user.ui.notesLabel.text
    user.click("editOutlines")
    assert user.asked[-1][2] is images["t1"]
    add_transform(images["t1"], shift=(0, 30, -20))
    user.settle()
    assert_same_findings(reading.result, before, tolerance=1e-3)


def test_marrow_is_drawn_on_the_true_t1_when_the_two_are_swapped(user, images):
    user.analyze(t2=images["t1"], t1=images["t2"])
    user.click_row("L3")
    assert (has_marrow(shown_beside(images["t1"])), has_marrow(shown_beside(images["t2"]))) == (True, False)


def test_a_t1_that_does_not_line_up_shows_its_own_level_and_not_the_outlines_of_the_t2(user, images, tmp_path):
    shift = np.array([0, 14, 9])
    motion = add_transform(images["t1"], shift=shift)
    reading = user.analyze(**images)
    assert "don't line up" in user.ui.notesLabel.text
    user.click_row("L3")
    assert centre_of("Yellow") - centre_of("Red") == pytest.approx(shift, abs=2)
    assert centre_of("Red")[2] == pytest.approx(position(reading.record.points, "L3 #2")[2], abs=10)
    assert "t2 outlines" in shown_beside(images["t2"])
    assert has_marrow(on_t1 := shown_beside(images["t1"]))
    assert not {"t2 outlines", "t2 points", "Level names"} & {*on_t1}

    name = motion.GetName()
    volumes = dict(reopen_scene(user, tmp_path).record.choices.volumes)
    assert shown_beside(volumes["t1"]) == on_t1
    slicer.util.getNode(name).SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(np.eye(4)))  # registered
    user.settle()
    assert "t2 outlines" in shown_beside(volumes["t1"])
    assert "don't line up" not in user.ui.notesLabel.text
