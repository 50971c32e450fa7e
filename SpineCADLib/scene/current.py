"""Start a reading, from nodes, from files or from the sample, and find it again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import slicer

from SpineCADLib.core import anatomy
from SpineCADLib.core.case import Case
from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Exam, Series
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.memory import Memory
from SpineCADLib.core.result import Analysis
from SpineCADLib.core.spine import Spine, Spines
from SpineCADLib.learning.model_file import load_model
from SpineCADLib.localize.derivation import derive_landmarks
from SpineCADLib.pipeline import analyze_inputs
from SpineCADLib.scene import database, nodes, points, segmentations, volumes
from SpineCADLib.scene.choices import Choices
from SpineCADLib.scene.frame import Frame
from SpineCADLib.scene.given import inputs_of
from SpineCADLib.scene.nodes import Node
from SpineCADLib.scene.reading import Reading
from SpineCADLib.scene.record import Record

_AddVolume = Callable[[str, Series, Sequence[Concern]], Node]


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
    inputs = inputs_of(choices)
    inputs = replace(inputs, case=earlier.result.case) if earlier else inputs
    analysis, memory = _analyzed(inputs, choices.models)
    return _begin(choices, inputs, analysis, memory, earlier.record if earlier else None)


def open_study(loaded: Node, models: tuple[str, ...] = ()) -> Reading:
    """Pick the series of a volume's study in the DICOM database, and analyze them. An earlier reading of it returns."""
    if not (study := database.study_of(loaded)):
        raise InputError(f"{loaded.GetName()} is not in Slicer's DICOM database.")
    for record in reversed(Record.all()):
        if record.is_whole and record.primary and database.study_of(record.primary) == study:
            record.choices.store(parameter_node())
            return _reading(record.node)
    with database.as_folder(study) as folder:
        return open_case(Case("Study", path=folder), models, partial(volumes.study_volume, loaded=loaded))


def open_case(case: Case, models: tuple[str, ...] = (), add_volume: _AddVolume = volumes.add_volume) -> Reading:
    """Read a case's files as the command line does, put them in the scene, and analyze them."""
    from SpineCADLib.io.cases import read_case

    inputs = read_case(case)
    analysis, memory = _analyzed(inputs, models)
    # The nodes are of the series that were used, and in their order.
    exam = Exam(tuple(series for _, series in analysis.spines.exam.handed_in))
    analysis = replace(analysis, spines=replace(analysis.spines, exam=exam))
    codes = {each.code for each in inputs.concerns}
    concerns = [each for each in analysis.spines.primary.concerns if each.code in codes]
    choices = _add_exam(exam, case.name, concerns, add_volume)
    choices = replace(choices, lowest_level=inputs.lowest_level, models=models)
    if inputs.outlines:
        name = f"{case.name} segmentation"
        given = segmentations.add_segmentation(name, inputs.outlines, None, Frame(), None, inputs.concerns)
        choices = replace(choices, segmentation=given)
    if inputs.landmarks:
        given = points.add_points_node(f"{case.name} landmarks", None)
        points.write_points(given, inputs.landmarks, inputs.landmarks, Frame())
        choices = replace(choices, landmarks=(given,))
    reading = _begin(choices, inputs, analysis, memory, None)
    reading.record["patient"] = case.patient
    return reading


def add_sample() -> Choices:
    from SpineCADLib import phantom

    return _add_exam(phantom.generate_exam(axial=True), "Sample", (phantom.NOTE,), volumes.add_volume)


def _analyzed(inputs: Inputs, models: Sequence[str]) -> tuple[Analysis, Memory]:
    with (memory := Memory()).in_use():
        return analyze_inputs(inputs, [load_model(name) for name in models]), memory


def _add_exam(exam: Exam, name: str, concerns: Sequence[Concern], add_volume: _AddVolume) -> Choices:
    roles = ((role.name, series) for role, series in exam.handed_in)
    return Choices(tuple((role, add_volume(f"{name} {role.upper()}", series, concerns)) for role, series in roles))


def _begin(choices: Choices, inputs: Inputs, analysis: Analysis, memory: Memory, earlier: Record | None) -> Reading:
    frame, spine, case = volumes.frame_of(choices), analysis.spines.primary, analysis.case
    primary = volumes.node_of(spine.series, analysis.spines.exam, choices)
    parent, stored = primary and nodes.linear_parent(primary), spine.series.stored_grid if spine.series else None
    outlines = segmentations.add_segmentation(f"{case} outlines", spine.outlines, stored, frame, parent, spine.concerns)
    if drawn := _drawn_from_points(inputs, analysis.spines):
        segmentations.EditedOutlines(outlines).mark_drawn(drawn, frame)
    record = Record.add(choices, outlines, points.add_points_node(f"{case} points", parent))
    if primary:
        record.attach_to(primary)
    folder = nodes.add_folder(f"SpineCAD: {case}", primary)
    for node in (record.outlines, record.points):
        nodes.put_in_folder(node, folder)
    reading = _reading(record.node)
    reading.begin(analysis, _own_points(inputs, spine), memory)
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


def _drawn_from_points(inputs: Inputs, spines: Spines) -> list[str]:
    """The regions that are only polygons through landmarks, and so follow them."""
    given = inputs.outlines.names if inputs.outlines else ()
    if spines.by_network or anatomy.UNNAMED_BODIES in given or (given and inputs.lowest_level):
        return []
    names = spines.primary.outlines.boxes
    return [
        name for name in names if name not in given and not (anatomy.is_disc(name) and anatomy.UNNAMED_DISCS in given)
    ]


def _own_points(inputs: Inputs, spine: Spine) -> Landmarks:
    """The given points, but for those that merely repeat the outlines, as most in an exported file do."""
    given = inputs.landmarks
    if not given or inputs.outlines is None:
        return given
    own = dict(given)
    for name, derived in derive_landmarks(spine.outlines, {}).items():
        if name in given and given[name].shape == derived.shape:
            own[name] = np.where(
                np.isclose(given[name], derived, atol=1e-3).all(axis=1, keepdims=True), np.nan, given[name]
            )
    return own
