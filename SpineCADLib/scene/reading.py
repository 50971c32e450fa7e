"""One analyzed case in the scene. Its findings follow the user's edits to its outlines and points."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.findings import DiscRow, Findings
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.learning.model_file import Model, load_model
from SpineCADLib.localize.spines import locate
from SpineCADLib.pipeline import reanalyze
from SpineCADLib.report import tables
from SpineCADLib.report.result import Result, from_json, to_json
from SpineCADLib.scene import evidence, level_names, nodes, points, renaming, segmentations, views, volumes
from SpineCADLib.scene.frame import Frame
from SpineCADLib.scene.record import Record
from SpineCADLib.scene.tables import empty_tables, rows_of, update_tables


class Reading:
    def __init__(self, record: Record) -> None:
        self.record = record
        self._outlines = segmentations.EditedOutlines(record.outlines)
        self._findings: Findings | None = None
        self._findings_state: object = None
        self._images_time: object = None
        self._voxels: list[int] = []
        self._places: list[int] = []

    @property
    def result(self) -> Result:
        """The findings as they were last computed, with the reader's verdicts."""
        return from_json(self.record.node.GetParameter("result"), "The result in this scene")

    @property
    def rows(self) -> list[tables.Row]:
        return rows_of(self.result)

    @property
    def frame(self) -> Frame:
        return volumes.frame_of(self.record.choices)

    @property
    def has_edits(self) -> bool:
        """Whether the user has changed an outline, a point or a name, or has given a verdict."""
        try:
            return self._edits_digest() != self.record["unedited"] or bool(_verdicts(self.result))
        except InputError:  # the outlines could be read before, so an edit has done this
            return True

    @property
    def images_were_overwritten(self) -> bool:
        """As by a filter, or by a script that loads one patient after another into the same nodes."""
        self._follow_images()
        return self._voxels != self.record["voxels"]

    def begin(self, findings: Findings, own: Landmarks) -> None:
        """Fill a new record from the first analysis."""
        self._follow_images()
        self.record["voxels"] = self._voxels
        self._publish(findings, own, {})
        self.record["unedited"] = self._edits_digest()

    def refresh(self) -> bool:
        """Judge again if anything that the findings rest on has changed, and say whether it had."""
        if not self.record.is_whole:
            raise InputError("A node of this case was deleted. Analyze it again.")
        try:
            return self._catch_up()
        except Exception:  # rows that no longer follow the edits must not be read
            self.record["state"] = self._findings_state = None
            empty_tables(self.record)
            evidence.hide_shapes(self.record)
            raise

    def findings(self) -> Findings:
        """Up to date, with the images and outlines, and with the reader's verdicts."""
        self.refresh()
        inputs = replace(self._loaded().inputs, case=self.result.case)
        return replace(self._loaded(), **_shared_fields(self.result), inputs=inputs)

    def export(self, folder: str | Path) -> None:
        """Write the files that `spinecad analyze` writes."""
        from SpineCADLib.report.outputs import write_outputs

        write_outputs(self.findings(), Path(folder), model_files=self.record.choices.models)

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
        self._loaded()  # from the old names, so that the analysis sees that the reader has settled them
        self._judge(*renaming.shift(self.record, own, _verdicts(self.result), steps), models)

    def set_verdicts(self, verdicts: Mapping[str, str | None]) -> None:
        """Give the reader's class for some levels, or with None withdraw it."""
        result = self.result
        self._store(_with_verdicts(result, _verdicts(result) | dict(verdicts)))

    def rename(self, case: str) -> None:
        self._store(replace(self.result, case=case))

    def add_note(self, note: str) -> None:
        """Say something of the findings on show. It goes with the next edit."""
        self._store(replace(self.result, notes=(*self.result.notes, note)))

    def select(self, level: str | None) -> None:
        """Jump the views to a level, or to a measurement of the whole spine, and show its evidence."""
        self.record["selected"] = level
        evidence.show_evidence(self.record, self.result, self.frame, level)
        evidence.look_at_level(self.record, self.result, self.frame, level)

    def show_greatest_displacement(self) -> None:
        """Move the views from the selected disc's midline to the slice on which it reaches furthest."""
        for marker in self.result.markers:
            if (marker.level, marker.quantity) == (self.record["selected"], "displacement_mm"):
                views.look_at(self.record.choices.images, self.frame, marker.points.mean(axis=0), height=np.inf)

    def show(self) -> None:
        """Bring the case into the views."""
        views.show_images(self.record.choices)
        self.record.set_visible(True)
        self.select(self.record["selected"])

    def _catch_up(self) -> bool:
        if self.images_were_overwritten:
            raise InputError(
                "The image has changed since it was analyzed. Analyze it again. "
                f"To keep your outlines, first choose {self.record.outlines.GetName()} as the segmentation."
            )
        if self._state() == self.record["state"] and not points.lacks_points(self.record.points):
            return False
        self._judge(points.own_points(self.record.points, self.frame), _verdicts(self.result), self._models())
        return True

    def _judge(self, own: Landmarks, verdicts: Mapping[str, str | None], models: list[Model]) -> None:
        outlines = self._outlines.without_drawn(self.frame)
        findings = reanalyze(self._loaded(), outlines=outlines, landmarks=own, models=models)
        self._outlines.redraw(findings.views.primary.outlines, self.frame)
        self._publish(findings, own, verdicts)

    def _publish(self, findings: Findings, own: Landmarks, verdicts: Mapping[str, str | None]) -> None:
        self._findings, spine = findings, findings.views.primary
        result = Result.of(findings)
        if self.record.node.GetParameter("result"):
            result = replace(result, case=self.result.case)
        points.write_points(self.record.points, spine.landmarks, own, self.frame)
        level_names.update_names(self.record, spine, self.frame)
        evidence.note_places(self.record, findings)
        self.record["context"] = {
            "input_notes": findings.inputs.notes,
            "notes": findings.views.notes,
            "models": findings.views.models,
            "doubts": dict(spine.doubts),
            "naming_doubt": spine.naming_doubt,
            "cropped": spine.cropped,
        }
        self._store(_with_verdicts(result, verdicts))
        self.record["state"] = self._findings_state = self._state()
        evidence.show_evidence(self.record, result, self.frame, self.record["selected"])

    def _store(self, result: Result) -> None:
        self.record.node.SetParameter("result", to_json(result))
        update_tables(self.record, result)

    def _loaded(self) -> Findings:
        """The last findings with their images. After a scene is opened, they are put together again from its nodes."""
        if self._findings is None or self._findings_state != self.record["state"]:
            self._findings_state = self.record["state"]
            context, frame = self.record["context"], self.frame
            study, own = volumes.study_of(self.record.choices), points.own_points(self.record.points, frame)
            inputs = Inputs("", study, self._outlines.whole(frame), own, notes=tuple(context["input_notes"]))
            found = locate(inputs, complete=False)
            primary = replace(
                found.primary,
                doubts=context["doubts"],
                naming_doubt=context["naming_doubt"],
                cropped=tuple(context["cropped"]),
            )
            spines = {name: primary for name in ("primary", "t1", "t2") if getattr(found, name) is found.primary}
            notes = _with_present_alignment(context["notes"], found.notes)
            found = replace(found, notes=notes, models=tuple(context["models"]), **spines)  # type: ignore[arg-type]
            self._findings = Findings(inputs, found, **_shared_fields(self.result))
        return self._findings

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
            self._findings = None
        self._images_time, self._voxels, self._places = time, voxels, places

    def _edits_digest(self) -> list[int]:
        return [self._outlines.digest(self.frame), points.digest(self.record.points)]

    def _state(self) -> list[object]:
        placement = [np.round(nodes.to_world(node), 6).tolist() for node in (self.record.outlines, self.record.points)]
        return [*self._edits_digest(), self._places, placement, list(self.record.choices.models)]


def _with_present_alignment(first: Sequence[str], present: Sequence[str]) -> tuple[str, ...]:
    """The first analysis's notes still hold, but for whether T1 and T2 line up: a transform may have changed that."""
    notes = dict.fromkeys([*first, *present])
    return tuple(note for note in notes if note in (present if "line up" in note else first))


def _shared_fields(result: Result) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(Findings) if hasattr(result, field.name)}


def _verdicts(result: Result) -> dict[str, str | None]:
    return {row.level: row.reader_verdict for row in rows_of(result) if row.reader_verdict}


def _with_verdicts(result: Result, verdicts: Mapping[str, str | None]) -> Result:
    def judged(row: Any) -> Any:
        verdict = verdicts.get(row.level)
        classes = tables.DISC_WORDS if isinstance(row, DiscRow) else tables.VERTEBRA_WORDS
        if verdict and verdict not in classes:
            raise InputError(f"A verdict on {row.level} is one of {', '.join(classes)}, and not {verdict}.")
        return replace(row, reader_verdict=verdict)

    return replace(result, discs=tuple(map(judged, result.discs)), vertebrae=tuple(map(judged, result.vertebrae)))
