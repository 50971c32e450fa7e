"""Start a reading, from nodes, from files or from the sample, and find it again."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import slicer

from SpineCADLib.core import anatomy
from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Study
from SpineCADLib.core.findings import Findings
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.localize.derivation import derive_landmarks
from SpineCADLib.pipeline import analyze_inputs
from SpineCADLib.scene import nodes, points, segmentations, volumes
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.frame import Frame
from SpineCADLib.scene.given import inputs_of
from SpineCADLib.scene.nodes import Node
from SpineCADLib.scene.reading import Reading
from SpineCADLib.scene.record import Record


def parameter_node() -> Node:
    """The node that keeps the panel's choices with the scene."""
    node = slicer.mrmlScene.GetSingletonNode("SpineCAD", "vtkMRMLScriptedModuleNode")
    if not node:
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetName("SpineCAD")
        node.SetSingletonTag("SpineCAD")
        node = slicer.mrmlScene.AddNode(node)
    return node


def current_choices() -> Choices:
    return Choices.load(parameter_node())


def reading_of(choices: Choices) -> Reading | None:
    record = Record.of(choices)
    return _reading(record.node) if record else None


@lru_cache(maxsize=1)  # a reading holds its images, so only the latest stays in memory
def _reading(node: Node) -> Reading:
    return Reading(Record(node))


def forget() -> None:
    """Let go of the images of a scene that was closed."""
    _reading.cache_clear()


def analyze(choices: Choices, *, discard_edits: bool = False) -> Reading:
    """Analyze the chosen nodes. An earlier result for the same images is replaced, once the new one is in hand."""
    earlier = reading_of(choices)
    if earlier and earlier.has_edits and not discard_edits:
        raise InputError("This case has your edits or verdicts. To replace them, pass discard_edits=True.")
    findings = analyze_inputs(inputs_of(choices), [load_model(name) for name in choices.models])
    if earlier:
        findings = replace(findings, inputs=replace(findings.inputs, case=earlier.result.case))
    return _begin(choices, findings, earlier.record if earlier else None)


def open_case(case: Case, models: tuple[str, ...] = ()) -> Reading:
    """Read a case's files as the command line does, put them in the scene, and analyze them."""
    from SpineCADLib.io.cases import read_case

    findings = analyze_inputs(read_case(case), [load_model(name) for name in models])
    inputs = findings.inputs
    choices = replace(
        _add_study(inputs.study, case.name, inputs.notes), lowest_level=inputs.lowest_level, models=models
    )
    if inputs.outlines:
        given = segmentations.add_segmentation(f"{case.name} segmentation", inputs.outlines, None, Frame(), None)
        choices = replace(choices, segmentation=given)
    if inputs.landmarks:
        given = points.add_points_node(f"{case.name} landmarks", None)
        points.write_points(given, inputs.landmarks, inputs.landmarks, Frame())
        choices = replace(choices, landmarks=(given,))
    reading = _begin(choices, findings, None)
    reading.record["patient"] = case.patient
    return reading


def add_sample() -> Choices:
    from SpineCADLib import phantom

    return _add_study(phantom.generate_study(), "Sample", (phantom.NOTE,))


def _add_study(study: Study, name: str, notes: tuple[str, ...]) -> Choices:
    t2, t1 = (
        scan and volumes.add_volume(f"{name} {kind}", scan, notes)
        for kind, scan in (("T2", study.t2), ("T1", study.t1))
    )
    return Choices(t2, t1)


def _begin(choices: Choices, findings: Findings, earlier: Record | None) -> Reading:
    frame, spine = volumes.frame_of(choices), findings.views.primary
    primary = volumes.node_of(spine.scan, findings.inputs.study, choices)
    parent, stored = primary and nodes.linear_parent(primary), spine.scan.stored_grid if spine.scan else None
    outlines = segmentations.add_segmentation(f"{findings.case} outlines", spine.outlines, stored, frame, parent)
    if drawn := _drawn_from_points(findings):
        segmentations.EditedOutlines(outlines).mark_drawn(drawn, frame)
    record = Record.add(choices, outlines, points.add_points_node(f"{findings.case} points", parent))
    if primary:
        record.attach_to(primary)
    folder = nodes.add_folder(f"SpineCAD: {findings.case}")
    for node in (record.outlines, record.points):
        nodes.put_in_folder(node, folder)
    reading = _reading(record.node)
    reading.begin(findings, _own_points(findings))
    if earlier:
        for name in ("patient", "reviewed_folder"):
            record[name] = earlier[name]
        earlier.remove(keep=[choices.segmentation, *choices.landmarks])
    for other in Record.all():
        other.set_visible(False)
    for given in (choices.segmentation, *choices.landmarks):
        if given and given.GetDisplayNode() and not given.IsA("vtkMRMLVolumeNode"):
            given.GetDisplayNode().SetVisibility(False)  # from here on, edits are made to the copy
    reading.show()
    record.choices.store(parameter_node())
    return reading


def _drawn_from_points(findings: Findings) -> list[str]:
    """The regions that are only polygons through landmarks, and so follow them."""
    given = findings.inputs.outlines.names if findings.inputs.outlines else ()
    if findings.views.models or anatomy.UNNAMED_BODIES in given or (given and findings.inputs.lowest_level):
        return []
    names = findings.views.primary.outlines.boxes
    return [
        name for name in names if name not in given and not (anatomy.is_disc(name) and anatomy.UNNAMED_DISCS in given)
    ]


def _own_points(findings: Findings) -> Landmarks:
    """The given points, but for those that merely repeat the outlines, as most in an exported file do."""
    given = findings.inputs.landmarks
    if not given or findings.inputs.outlines is None:
        return given
    own = dict(given)
    for name, derived in derive_landmarks(findings.views.primary.outlines, {}).items():
        if name in given and given[name].shape == derived.shape:
            own[name] = np.where(
                np.isclose(given[name], derived, atol=1e-3).all(axis=1, keepdims=True), np.nan, given[name]
            )
    return own
