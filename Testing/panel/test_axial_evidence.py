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
