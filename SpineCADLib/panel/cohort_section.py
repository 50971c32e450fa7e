"""Runs a cohort, a training or a calibration in a child process, and opens a finished case for review."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qt

from SpineCADLib.cli.batch import SOME_FAILED
from SpineCADLib.core.errors import InputError
from SpineCADLib.panel import child, desktop
from SpineCADLib.panel.feedback import Feedback
from SpineCADLib.panel.inputs_section import MODEL_FILES
from SpineCADLib.panel.packages import Installer
from SpineCADLib.panel.paths import typed_path
from SpineCADLib.scene import current, review

_TABLES = "Tables (*.csv *.tsv *.xlsx);;All files (*)"
_TARGETS = {"herniation": "Herniation", "vcf": "Fracture"}
_POLL_MS = 250


class CohortSection:
    def __init__(self, ui: Any, installer: Installer, start: Callable[[Callable[[], object]], None]) -> None:
        """`start` runs something that makes a reading, and shows it."""
        self._ui, self._installer, self._start = ui, installer, start
        self._feedback = feedback = Feedback(ui.jobLabel)
        self.job: child.Job | None = None
        self._finished: list[Path] = []
        self._next: list[str] | None = None
        """The command that follows the running one."""
        self._timer = qt.QTimer()
        self._timer.interval = _POLL_MS
        self._timer.connect("timeout()", feedback.guarded(self._poll))
        ui.targetBox.addItems(list(_TARGETS.values()))
        ui.resultsEdit.connect("textChanged(QString)", feedback.guarded(self._list_cases))
        for button, edit, choose in (
            (ui.cohortTableButton, ui.cohortEdit, lambda: desktop.choose_file("A cohort table", _TABLES)),
            (ui.cohortFolderButton, ui.cohortEdit, lambda: desktop.choose_folder("A folder of studies")),
            (ui.resultsButton, ui.resultsEdit, lambda: desktop.choose_folder("The folder for results")),
            (ui.labelsButton, ui.labelsEdit, lambda: desktop.choose_file("A table of labels", _TABLES)),
        ):
            feedback.on_click(button, partial(_browse, edit, choose))
        feedback.on_click(ui.batchButton, self._batch)
        feedback.on_click(ui.trainButton, self._train)
        feedback.on_click(ui.calibrateButton, self._calibrate)
        feedback.on_click(ui.cancelButton, self.cancel)
        feedback.on_click(ui.openCaseButton, self._open_case)
        self._set_job(None)

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self._set_job(None)
            self._feedback.say("Cancelled. Finished cases are kept, and the next run carries on from them.")

    def _batch(self) -> None:
        cohort, out = _path(self._ui.cohortEdit, "a cohort"), _path(self._ui.resultsEdit, "a folder for the results")
        self._run(["batch", cohort, f"--out={out}", *(f"--model={name}" for name in current.current_choices().models)])

    def _train(self) -> None:
        cohort, labels = _path(self._ui.cohortEdit, "a cohort"), _path(self._ui.labelsEdit, "a table of labels")
        target = list(_TARGETS)[self._ui.targetBox.currentIndex]
        if out := desktop.choose_new_file("Save the model", str(Path(labels).with_name(f"{target}.json")), MODEL_FILES):
            self._run(["train", target, cohort, f"--labels={labels}", f"--out={out}"])

    def _calibrate(self) -> None:
        """The reviews are judged again first, since their saved probabilities may be an earlier calibration's."""
        reviewed = Path(_path(self._ui.resultsEdit, "the results folder that holds your reviews")) / review.REVIEWED
        if not (reviewed / "labels.csv").is_file():
            raise InputError(f"{reviewed.parent} has no saved reviews. Give some verdicts, and press Save review.")
        if out := desktop.choose_new_file("Save the model", str(reviewed.with_name("site.json")), MODEL_FILES):
            batch = reviewed.with_name(f"{review.REVIEWED}-by-default")
            then = ["calibrate", str(batch), f"--labels={reviewed / 'labels.csv'}", f"--out={out}"]
            self._run(["batch", str(reviewed / "cohort.csv"), f"--out={batch}"], then)

    def _run(self, arguments: list[str], then: list[str] | None = None) -> None:
        self._next = then
        self._installer.require(*child.NEEDS[arguments[0]])
        self._installer.offer("onnxruntime", "openpyxl")
        self._set_job(child.Job(arguments))
        self._poll()

    def _poll(self) -> None:
        if not self.job:
            return
        if (code := self.job.exit_code) is None:
            done, total, line = self.job.progress()
            if done != self._ui.progressBar.value:
                self._list_cases()
            self._ui.progressBar.maximum, self._ui.progressBar.value = total, done
            self._feedback.say(line)
            return
        if self._next and code in (0, SOME_FAILED):
            arguments, self._next = self._next, None
            self._set_job(child.Job(arguments))
            return
        message = self.job.message() or (f"It ended with exit code {code}." if code else "Done.")
        self._set_job(None)
        (self._feedback.warn if code else self._feedback.say)(message)

    def _set_job(self, job: child.Job | None) -> None:
        ui, self.job = self._ui, job
        ui.progressBar.visible = ui.cancelButton.visible = job is not None
        ui.batchButton.enabled = ui.trainButton.enabled = ui.calibrateButton.enabled = job is None
        (self._timer.start if job else self._timer.stop)()
        self._list_cases()

    def _list_cases(self) -> None:
        box, results = self._ui.casesBox, typed_path(self._ui.resultsEdit)
        found = review.finished_cases(results) if results else []
        if not set(self._finished) <= set(found):
            self._finished = []
            box.clear()
        new = sorted(set(found) - set(self._finished))  # only added, so the user can choose while a run goes on
        self._finished += new
        box.addItems([folder.name for folder in new])
        box.enabled = self._ui.openCaseButton.enabled = bool(found)

    def _open_case(self) -> None:
        self._start(
            partial(
                review.open_finished, self._finished[self._ui.casesBox.currentIndex], typed_path(self._ui.cohortEdit)
            )
        )


def _browse(edit: Any, choose: Callable[[], str]) -> None:
    if path := choose():
        edit.text = path


def _path(edit: Any, what: str) -> str:
    if not (path := typed_path(edit)):
        raise InputError(f"Choose {what}.")
    return str(path)
