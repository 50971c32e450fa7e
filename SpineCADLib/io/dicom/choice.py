"""Which of a study's stacks to analyse."""

import re
from collections.abc import Sequence

from SpineCADLib.core.errors import InputError
from SpineCADLib.core.roles import Weighting
from SpineCADLib.io.dicom.stacks import Stack
from SpineCADLib.io.dicom.weighting import description
from SpineCADLib.io.files import words

_ROLES = {
    Weighting.T1: "t1",
    Weighting.SUPPRESSED_T1: "t1",
    Weighting.ENHANCED_T1: "t1",
    Weighting.T2: "t2",
    Weighting.STIR: "t2",
}
_LUMBAR = re.compile(r"lumb|\b(ls? ?spine|lws|lss?)\b")
_ELSEWHERE = re.compile(r"cervi|thora|dorsal|brain|head|knee|sacr|coccy|\b([ct] ?spine|[hb]ws)\b")
_OTHER_STATION_MM = 100
_MAX_LISTED = 12
_MOST_THICK_SLICES = 40


def choose(stacks: Sequence[Stack], source: object, series: Sequence[str], role: str | None) -> dict[str, Stack]:
    """The stack for each field of a `Study`. With a `role`, the user has said that `source` holds that sequence."""
    pool = _sagittal_mri(_named(stacks, series, source) if series else stacks, source)
    pool = [stack for stack in pool if _region(stack) >= 0] or pool
    plain = [stack for stack in pool if stack.weighting in (Weighting.T1, Weighting.T2)]
    unstated = [stack for stack in pool if stack.weighting is Weighting.UNSTATED]
    _require_one_study(plain + unstated or pool, source)
    if role:
        suited = [stack for stack in plain if _role(stack) == role] or unstated
        if not suited and (series or len(pool) == 1):
            suited = [stack for stack in pool if _role(stack) == role] or pool
        chosen = {role: _best(suited)} if suited else {}
    else:
        offered = pool if series else plain or unstated
        chosen = {}
        for field in ("t2", "t1", "unsorted"):
            suited = [stack for stack in offered if _role(stack) == field]
            if suited and len(chosen) < 2:
                chosen[field] = _best([stack for stack in suited if stack in plain] or suited)
        if len(offered) == 2 and offered == unstated:  # the analysis swaps or drops them by their spinal fluid
            chosen = dict(zip(("t2", "t1"), sorted(offered, key=lambda stack: int(stack.number)), strict=True))
    if not chosen:
        raise InputError(
            f"{source} has no plain sagittal {role.upper() if role else 'T1 or T2'} series. It has {listed(stacks)}. "
            "To use one of those all the same, give its number with --series."
        )
    _require_one_study(list(chosen.values()), source)
    return chosen


def listed(stacks: Sequence[Stack]) -> str:
    entries = list(dict.fromkeys(map(str, sorted(stacks, key=lambda stack: int(stack.number)))))
    return "; ".join(entries[:_MAX_LISTED]) + (
        f"; and {len(entries) - _MAX_LISTED} more" * (len(entries) > _MAX_LISTED)
    )


def _role(stack: Stack) -> str:
    return _ROLES.get(stack.weighting, "unsorted")


def _named(stacks: Sequence[Stack], series: Sequence[str], source: object) -> list[Stack]:
    named = []
    for wanted in series:
        spoken = words(wanted)
        exact = [
            stack
            for stack in stacks
            if wanted.lstrip("0") == stack.number.lstrip("0")
            or wanted == stack.header.text("SeriesInstanceUID")
            or spoken == words(description(stack.header))
        ]
        partial = [stack for stack in stacks if set(spoken) <= set(words(description(stack.header)))]
        if not exact and (wanted.isdigit() or not partial):
            raise InputError(f"{source} has no series '{wanted}'. It has {listed(stacks)}.")
        named += exact or partial
    return named


def _sagittal_mri(stacks: Sequence[Stack], source: object) -> list[Stack]:
    mri = [stack for stack in stacks if stack.header.text("Modality") in ("MR", "OT", "")]
    if not mri:
        modalities = sorted({stack.header.text("Modality")[:8] for stack in stacks})
        raise InputError(f"{source} is {' and '.join(modalities)}, not MRI. SpineCAD reads MRI only.")
    sagittal = [stack for stack in mri if stack.shows_sagittal]
    if not sagittal:
        raise InputError(f"{source} has no sagittal series, which SpineCAD needs. It has {listed(mri)}.")
    return sagittal


def _require_one_study(stacks: Sequence[Stack], source: object) -> None:
    """Some exports give each series a study UID of its own. One patient's T1 and T2 of one day are still one study."""
    patients = {stack.frames[0].patient for stack in stacks}
    studies = {stack.header.text("StudyInstanceUID") for stack in stacks}
    is_pair = sorted(map(_role, stacks)) == ["t1", "t2"] and len({s.header.text("StudyDate") for s in stacks}) == 1
    if len(patients) > 1 or (len(studies) > 1 and not (is_pair and all(patients))):
        found = f"{len(patients)} patients" if len(patients) > 1 else f"{len(studies)} studies"
        raise InputError(
            f"{source} holds sagittal scans of {found}. Give one study's folder, choose its series with --series, "
            "or use `spinecad batch` on a folder that has one study in each entry."
        )


def _region(stack: Stack) -> int:
    """1 for the lumbar spine, -1 for another part and 0 if nothing is said. The series' own words count first."""
    for text in (description(stack.header), stack.header.text("BodyPartExamined")):
        said = " ".join(words(text))
        if _LUMBAR.search(said) or _ELSEWHERE.search(said):
            return 1 if _LUMBAR.search(said) else -1
    return 0


def _best(stacks: Sequence[Stack]) -> Stack:
    """Of the full stacks, the lowest station of the spine; then the one that is most like a routine series."""
    most = max(len(stack.frames) for stack in stacks)
    full = [stack for stack in stacks if len(stack.frames) >= min(0.75 * most, 9)]
    lowest = min(stack.height for stack in full)
    return max((stack for stack in full if stack.height < lowest + _OTHER_STATION_MM), key=_merit)


def _merit(stack: Stack) -> tuple[float, ...]:
    """A later T2 is a retake, but a later T1 may have had contrast without saying so."""
    later = 1 if stack.weighting is Weighting.T2 else -1
    return (
        stack.plane == "sagittal",
        "DERIVED" not in stack.header.text("ImageType"),
        len(stack.frames) <= _MOST_THICK_SLICES,
        len(stack.frames),
        later * int(stack.number),
        later * stack.header.number("EchoTime", "EffectiveEchoTime"),
    )
