"""Bring the results of a whole cohort up to date."""

import errno
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

from SpineCADLib.cohort import summary
from SpineCADLib.cohort.fingerprints import contents, fingerprint, stamp
from SpineCADLib.cohort.index_page import THUMBNAIL
from SpineCADLib.cohort.lock import locked
from SpineCADLib.cohort.names import folder_names
from SpineCADLib.cohort.privacy import without_paths
from SpineCADLib.cohort.progress import track
from SpineCADLib.cohort.workers import run_each
from SpineCADLib.core.case import Case
from SpineCADLib.core.errors import InputError
from SpineCADLib.inference import runtime
from SpineCADLib.io.cases import input_files, may_be_dicom, read_case
from SpineCADLib.io.files import LEDGER
from SpineCADLib.learning.model_file import Model, load_model
from SpineCADLib.pipeline import analyze_inputs, check_models
from SpineCADLib.report import outputs
from SpineCADLib.report.dicom.sources import NOT_DICOM, require_dicom, sources_of
from SpineCADLib.report.folders import check_replaceable, is_complete, is_edited
from SpineCADLib.report.result import DamagedResultError, Provenance, read_result
from SpineCADLib.report.thumbnail import write_thumbnail

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _State(Enum):
    ANALYSED = auto()
    UP_TO_DATE = auto()
    EDITED = auto()


@dataclass(frozen=True)
class Tally:
    analysed: int
    up_to_date: int
    failures: dict[str, str]
    """Why each failed case failed, by name."""
    edited: list[str]
    """Up-to-date cases whose written outlines or landmarks were edited, and are not their input."""


def run_batch(
    cases: Sequence[Case], out: Path, model_files: Sequence[str] = (), *, dicom: bool = False, **worker_options: Any
) -> Tally:
    """Analyse the cases that are new or changed, then join all results. `worker_options` are those of `run_each`."""
    out = out.absolute()
    if out.name.lower() == "reviewed":
        raise InputError(f"{out} has the name that is kept for reviewed cases. Choose another output folder.")
    if dicom and not any(map(may_be_dicom, cases)):
        raise InputError(NOT_DICOM)
    check_replaceable(out, summary.NAMES)
    models = [load_model(name) for name in model_files]
    check_models(models)
    with locked(out):
        return _update_cohort(cases, out, models, model_files, dicom, worker_options)


def _update_cohort(
    cases: Sequence[Case],
    out: Path,
    models: list[Model],
    model_files: Sequence[str],
    dicom: bool,
    worker_options: dict[str, Any],
) -> Tally:
    folders = {name: f"cases/{folder}" for name, folder in folder_names(case.name for case in cases).items()}
    # Each worker is sent only the folder names that it can't work out alone.
    clashing = {name: folder for name, folder in folders.items() if folder != _lone_folder(name)}
    work = partial(_update_case, out, clashing, models, tuple(model_files), dicom)
    analysed, failures, edited = 0, {}, []
    with closing(run_each(work, cases, **worker_options)) as outcomes:
        for outcome in track(outcomes, len(cases), "cases"):
            if outcome.error is not None:
                failures[outcome.case.name] = outcome.error
            elif isinstance(outcome.value, OSError):
                raise InputError(
                    f"{out}: {outcome.value.strerror}. Finished cases are kept: make room, then run the command again."
                )
            elif outcome.value is _State.EDITED:
                edited.append(outcome.case.name)
            analysed += outcome.value is _State.ANALYSED
    failed = [case for case in cases if case.name in failures]
    saved = {case.name: without_paths(failures[case.name].replace(f"{out}{os.sep}", ""), case) for case in failed}
    summary.write_summary(out, folders, saved)
    return Tally(analysed, len(cases) - analysed - len(failures), failures, edited)


def _lone_folder(name: str) -> str:
    return f"cases/{folder_names([name])[name]}"


def _update_case(
    out: Path, clashing: dict[str, str], models: list[Model], model_files: tuple[str, ...], dicom: bool, case: Case
) -> _State | OSError:
    """The error of a full disk is returned, not raised, since it stops the whole batch."""
    folder = out / (clashing.get(case.name) or _lone_folder(case.name))
    settings = [*(model.digest for model in models), *model_files, f"networks: {runtime.is_installed()}"]
    before = _finished(folder)
    # Both are taken before the files are read, so that a file that changes meanwhile counts as changed next time.
    quick = stamp(case, settings)
    is_current = (
        quick == before.stamp or (exact := fingerprint(case, settings, held := contents(case))) == before.fingerprint
    )
    if is_current and (not dicom or is_complete(folder, outputs.DICOM_NAMES)):
        return _State.EDITED if _has_unused_edits(folder, case) else _State.UP_TO_DATE
    inputs = read_case(case)
    if dicom:
        require_dicom(inputs.exam)
    findings = analyze_inputs(inputs, models)
    if findings.failure:
        raise InputError(findings.failure)
    sources = sources_of(findings.spines.exam) if dicom else {}
    try:
        if is_current:
            outputs.add_dicom(findings, folder, case, sources)
        else:
            provenance = replace(Provenance.of(case, model_files), contents=held, fingerprint=exact, stamp=quick)
            with outputs.staged_outputs(
                findings, folder, provenance, case, sources, f"../../{summary.INDEX}"
            ) as staging:
                write_thumbnail(findings, staging / THUMBNAIL)
    except OSError as error:
        if error.errno in _NO_ROOM:
            return error
        raise
    return _State.EDITED if is_current and _has_unused_edits(folder, case) else _State.ANALYSED


def _has_unused_edits(folder: Path, case: Case) -> bool:
    written = [folder / name for name in (outputs.SEGMENTATION, outputs.LANDMARKS)]
    edits = {path.resolve() for path in written if is_edited(path)}
    return bool(edits and edits - set(map(Path.resolve, input_files(case))))


def _finished(folder: Path) -> Provenance:
    """What the results in a folder were made from; a blank unless they are whole."""
    if not is_complete(folder, (*outputs.NAMES, THUMBNAIL)):
        return Provenance()
    try:
        return read_result(folder / outputs.RESULT).provenance
    except DamagedResultError:
        if (folder / LEDGER).exists():
            (folder / outputs.RESULT).unlink()  # or it would be kept, as if a user had edited it
        return Provenance()
