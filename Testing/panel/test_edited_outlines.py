import pytest
import slicer

from SpineCADLib import analyze
from SpineCADLib.scene import current
from SpineCADLib.scene.choices import Choices
from Testing.panel.helpers import erase_top, reopen_scene, row


@pytest.mark.parametrize("reopened", [False, True])
def test_an_outline_edited_in_the_panel_stands_when_it_is_given_back(user, reading, tmp_path, reopened):
    reading = reopen_scene(user, tmp_path) if reopened else reading
    erase_top(reading, "L4", 0.4)
    user.settle()
    edited = row(reading.result, "L4")
    assert edited.genant >= 2

    reading.export(tmp_path / "export")
    images = dict(reading.record.choices.volumes)
    for role, node in images.items():
        storage = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
        storage.SetFileName(str(tmp_path / f"{role}.nrrd"))
        assert storage.WriteData(node)
    files = {role: tmp_path / f"{role}.nrrd" for role in images}
    from_files = analyze(segmentation=tmp_path / "export" / "segmentation.seg.nrrd", **files)
    from_node = current.analyze(Choices.of(**images, segmentation=reading.record.outlines), discard_edits=True).result
    for result in (from_files, from_node):
        assert (row(result, "L4").genant, row(result, "L4").vcf_class) == (edited.genant, edited.vcf_class)
