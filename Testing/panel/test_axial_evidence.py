"""The markups that lie on an axial series."""

import slicer

from Testing.panel.test_two_sequences import shown_beside


def drawn_on(image):
    names = (name for name in shown_beside(image) if name.startswith("L4-L5 "))
    return {name.split()[1].removesuffix("_1").removesuffix("_2") for name in names if is_in_slices(name)}


def is_in_slices(name):
    return slicer.mrmlScene.GetFirstNodeByName(name).GetDisplayNode().GetVisibility2D()


def test_they_are_drawn_only_where_their_own_block_is_shown(user):
    user.click("sample")
    user.click_row("L4-L5")
    record = user.panel.reading.record
    view = slicer.mrmlScene.GetSingletonNode("Yellow", "vtkMRMLSliceCompositeNode")
    for block, wanted in (("axial_3", {"sac", "foramen_left", "foramen_right"}), ("axial_4", {"sac_area_mm2"})):
        view.SetBackgroundVolumeID(record.image_of(block).GetID())
        shown = drawn_on(record.image_of(block))
        assert shown == {*wanted, "labels"}
        assert not drawn_on(record.primary) & wanted


def test_the_axial_view_shows_the_slice_of_the_chosen_finding(user):
    user.click("sample")
    user.click_row("L4-L5")
    view, record = slicer.util.getNode("vtkMRMLSliceNodeGreen"), user.panel.reading.record
    for finding, block, shape in (
        ("Herniation", "axial_4", "sac_area_mm2"),
        ("Left foramen", "axial_3", "foramen_left"),
    ):
        user.pick("finding", finding)
        assert f"L4-L5 {shape}" in shown_beside(record.image_of(block))
        corners = slicer.util.arrayFromMarkupsControlPoints(slicer.util.getNode(f"L4-L5 {shape}"), world=True)
        placement = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
        assert abs((corners - placement[:3, 3]) @ placement[:3, 2]).max() < 0.01
