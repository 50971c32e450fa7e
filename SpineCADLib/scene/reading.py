"""One analyzed case in the scene. Its findings follow the user's edits to its outlines and points."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from SpineCADLib.core.concerns import Concern, Lifetime
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.memory import Memory
from SpineCADLib.core.result import Analysis, Result, Row
from SpineCADLib.core.spine import Spines
from SpineCADLib.io.masks.segments import CONCERNS_TAG, concerns_tag
from SpineCADLib.learning.model_file import Model, load_model
from SpineCADLib.localize.lasting import LEVELS_STATED, OUTLINE_EDITED, tied
from SpineCADLib.localize.spines import locate, relocate
from SpineCADLib.pipeline import judge
from SpineCADLib.report.result import from_json, to_json
from SpineCADLib.scene import (
    axial_view,
    evidence,
    format_1,
    layers,
    level_names,
    nodes,
    points,
    renaming,
    segmentations,
    views,
    volumes,
)
from SpineCADLib.scene.dicom_sources import sources_of
from SpineCADLib.scene.frame import Frame
from SpineCADLib.scene.record import Record
from SpineCADLib.scene.tables import empty_tables, update_tables
from SpineCADLib.scene.verdicts import Verdicts, verdicts_of, with_verdicts


class Reading:
    def __init__(self, record: Record) -> None:
        self.record = record
        self._outlines = segmentations.EditedOutlines(record.outlines)
        self._spines: Spines | None = None
        self._spines_state: object = None
        self._memory = Memory()
        self._images_time: object = None
        self._voxels: list[int] = []
        self._places: list[int] = []

    @property
    def result(self) -> Result:
        """The findings as they were last computed, with the reader's verdicts."""
        return from_json(self.record.node.GetParameter("result"), "The result in this scene")

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.result.rows

    @property
    def frame(self) -> Frame:
        return volumes.frame_of(self.record.choices)

    @property
    def has_edits(self) -> bool:
        """Whether the user has changed an outline, a point or a name, or has given a verdict."""
        try:
            return self._edits_digest() != self.record["unedited"] or bool(verdicts_of(self.result))
        except InputError:  # the outlines could be read before, so an edit has done this
            return True

    @property
    def images_were_overwritten(self) -> bool:
        """As by a filter, or by a script that loads one patient after another into the same nodes."""
        self._follow_images()
        return self._voxels != self.record["voxels"]

    def begin(self, analysis: Analysis, own: Landmarks, memory: Memory) -> None:
        """Fill a new record from the first analysis."""
        self._memory = memory
        self._follow_images()
        self.record["voxels"] = self._voxels
        self.record["by_network"] = analysis.spines.by_network
        self._add_lasting(analysis.spines.primary.concerns)
        self._edited()  # to note the first outlines
        self._publish(analysis, own, {})
        self.record["unedited"] = self._edits_digest()

    def refresh(self) -> bool:
        """Judge again if anything that the findings rest on has changed, and say whether it had."""
        if not self.record.is_whole:
            raise InputError("A node of this case was deleted. Analyze it again.")
        try:
            return self._catch_up()
        except Exception:  # rows that no longer follow the edits must not be read
            self.record["state"] = self._spines_state = None
            empty_tables(self.record)
            evidence.hide_shapes(self.record)
            raise

    def analysis(self) -> Analysis:
        """Up to date, with the images and outlines, and with the reader's verdicts."""
        self.refresh()
        result = self.result
        return Analysis(**{each.name: getattr(result, each.name) for each in fields(Result)}, spines=self._located())

    def export(self, folder: str | Path, *, dicom: bool = False) -> None:
        """Write the files that `spinecad analyze` writes, and with `dicom` those of `--dicom`."""
        from SpineCADLib.report.outputs import write_outputs

        analysis, choices = self.analysis(), self.record.choices
        sources = sources_of(analysis.spines.exam, choices) if dicom else None
        write_outputs(analysis, Path(folder), model_files=choices.models, dicom=sources)

    def use_models(self, models: Sequence[str]) -> None:
        before = self.record.choices
        replace(before, models=models).store(self.record.node)
        try:
            self._catch_up()
        except InputError:
            before.store(self.record.node)
            raise

    def shift_levels(self, steps: int) -> None:
        """With +1 each level takes the name of the one above it. Points and verdicts stay with their anatomy."""
        self.refresh()
        own, models = points.own_points(self.record.points, self.frame), self._models()
        self._located()  # while the outlines still have the names that fit them
        own, verdicts = renaming.shift(self.record, own, verdicts_of(self.result), steps)
        self._add_lasting([LEVELS_STATED])
        self._judge(own, verdicts, models)

    def set_verdicts(self, verdicts: Verdicts) -> None:
        """Give the reader's class for some levels, or with None withdraw it. `L4-L5 slip` names another finding."""
        result = self.result
        self._store(with_verdicts(result, verdicts_of(result) | dict(verdicts)))

    def rename(self, case: str) -> None:
        self._store(replace(self.result, case=case))

    def add_note(self, note: Concern) -> None:
        """Say something of the findings on show. It goes with the next edit."""
        self._store(replace(self.result, concerns=(*self.result.concerns, note)))

    def select(self, level: str | None) -> None:
        """Jump the views to a level, or to a measurement of the whole spine, and show its evidence."""
        self.record["selected"] = level
        result = self.result
        evidence.show_evidence(self.record, result, self.frame, level)
        evidence.look_at_level(self.record, result, self.frame, level)
        axial_view.follow(self.record, result, self.frame)

    def show_axial_slice_of(self, column: str) -> None:
        """Of the selected level's axial slices, show the one that this column was judged on."""
        axial_view.follow(self.record, self.result, self.frame, column)

    def show_greatest_displacement(self) -> None:
        """Move the views from the selected disc's midline to the slice on which it reaches furthest."""
        for marker in self.result.markers:
            if (marker.level, marker.quantity) == (self.record["selected"], "displacement_mm"):
                views.look_at(self.record.choices.sagittal, self.frame, marker.points.mean(axis=0), height=np.inf)

    def show(self) -> None:
        """Bring the case into the views."""
        views.show_images(self.record.choices)
        views.link(self.record.choices.sagittal, self.record.node.GetNodeReference("apart"))
        self.record.set_visible(True)
        self.select(self.record["selected"])

    def _catch_up(self) -> bool:
        if self.images_were_overwritten:
            raise InputError(
                "The image has changed since it was analyzed. Analyze it again. "
                f"To keep your outlines, first choose {self.record.outlines.GetName()} as the segmentation."
            )
        self._lasting()  # those of a format 1 scene are tied to its outlines before any edit
        if self._state() == self.record["state"] and not points.lacks_points(self.record.points):
            return False
        self._judge(points.own_points(self.record.points, self.frame), verdicts_of(self.result), self._models())
        return True

    def _judge(self, own: Landmarks, verdicts: Verdicts, models: list[Model]) -> None:
        with self._memory.in_use():
            spines = relocate(self._located(), self._outlines.without_drawn(self.frame), own, self._lasting())
            analysis = judge(self.result.case, spines, models)
        self._outlines.redraw(spines.primary.outlines, self.frame)
        self._tag_edited()
        self._publish(analysis, own, verdicts)

    def _publish(self, analysis: Analysis, own: Landmarks, verdicts: Verdicts) -> None:
        self._spines, spine = analysis.spines, analysis.spines.primary
        points.write_points(self.record.points, spine.landmarks, own, self.frame)
        level_names.update_names(self.record, spine, self.frame)
        evidence.note_places(self.record, analysis.spines)
        self._store(with_verdicts(analysis, verdicts))
        self.record["state"] = self._spines_state = self._state()
        evidence.show_evidence(self.record, analysis, self.frame, self.record["selected"])

    def _store(self, result: Result) -> None:
        self.record.node.SetParameter("result", to_json(result))
        update_tables(self.record, result)

    def _lasting(self) -> list[Concern]:
        """All that were ever raised, since undoing an edit brings a concern's cause back."""
        if self.record["concerns"] is None:
            self._add_lasting(format_1.lasting_concerns(self.record["context"]))
        return [*map(Concern.from_dict, self.record["concerns"]), *self._edited()]

    def _edited(self) -> tuple[Concern, ...]:
        """A mark on each body whose outline is none of those that the case began with."""
        outlines = self._outlines.without_drawn(self.frame)
        digests = {body: outlines.digest(body) for body in outlines.bodies}
        if self.record["first_outlines"] is None:
            self.record["first_outlines"] = list(digests.values())
        edited = (body for body, digest in digests.items() if digest not in self.record["first_outlines"])
        return tied((replace(OUTLINE_EDITED, level=body) for body in edited), outlines)

    def _tag_edited(self) -> None:
        """So that the marks reach a new analysis of this segmentation, or a file that Slicer saves it to."""
        segments, edited = layers.segments_of(self.record.outlines), self._edited()
        for key, name in segmentations.segment_names(self.record.outlines).items():
            if any(each.level == name for each in edited):
                segments[key].SetTag(CONCERNS_TAG, concerns_tag(self._lasting(), name))

    def _add_lasting(self, concerns: Iterable[Concern]) -> None:
        lasting = [each for each in concerns if each.lifetime is not Lifetime.ANALYSIS]
        added = tied(lasting, self._outlines.whole(self.frame))
        self.record["concerns"] = [*(self.record["concerns"] or ()), *map(vars, added)]

    def _located(self) -> Spines:
        """The images and outlines of the last analysis. After a scene is opened, they are read again from its nodes."""
        if self._spines is None or self._spines_state != self.record["state"]:
            self._spines_state, frame = self.record["state"], self.frame
            exam, own = volumes.exam_of(self.record.choices), points.own_points(self.record.points, frame)
            inputs = Inputs("", exam, self._outlines.whole(frame), own, concerns=tuple(self._lasting()))
            self._spines = replace(locate(inputs, complete=False), by_network=self.record["by_network"])
        return self._spines

    def _models(self) -> list[Model]:
        return [load_model(name) for name in self.record.choices.models]

    def _follow_images(self) -> None:
        """Notice changes to the images. Their digest is slow, so it is taken only after a modification."""
        images = self.record.choices.images
        time = [(volumes.image_data(each).GetMTime(), each.GetMTime(), nodes.transform_time(each)) for each in images]
        if time == self._images_time:
            return
        self.record.follow_transform()
        voxels, places = list(map(volumes.voxel_digest, images)), list(map(volumes.place_digest, images))
        if (voxels, places) != (self._voxels, self._places):
            self._spines = None
        self._images_time, self._voxels, self._places = time, voxels, places

    def _edits_digest(self) -> list[int]:
        return [self._outlines.digest(self.frame), points.digest(self.record.points)]

    def _state(self) -> list[object]:
        placement = [np.round(nodes.to_world(node), 6).tolist() for node in (self.record.outlines, self.record.points)]
        return [*self._edits_digest(), self._places, placement, list(self.record.choices.models)]
