"""Which of a study's series to read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

from SpineCADLib.core.concerns import Concern, note
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.exam import Series
from SpineCADLib.core.roles import AXIAL, STIR, T1, T2, Plane, Role, Weighting
from SpineCADLib.io.files import words
from SpineCADLib.io.series.acquisition import Acquisition, weighting_as, weightings

_PLAIN = (Weighting.T1, Weighting.T2)
_NEAREST_ROLE = {
    **{role.weighting: role for role in (T1, T2, STIR)},
    Weighting.SUPPRESSED_T1: T1,
    Weighting.ENHANCED_T1: T1,
}
_OTHER_STATION_MM = 100
_MAX_LISTED = 12
_MOST_THICK_SLICES = 40
_FULL_SLICES, _FULL_SHARE = 9, 0.75


class Candidate(ABC):
    """A series before it is chosen: a stack of DICOM frames, or an image file."""

    key: str
    """The same each time that the study is read. It is never shown."""
    acquisition: Acquisition
    weighting = Weighting.UNSTATED
    station = 0
    """Counted from the head, if its name counts them."""

    @property
    def number(self) -> int:
        return int(self.acquisition.number("SeriesNumber"))

    @property
    def visit(self) -> tuple[str, str, str]:
        """Patient, study and day, to be compared with others'."""
        text = self.acquisition.text
        return text("PatientID", "PatientName"), text("StudyInstanceUID"), text("StudyDate")

    @property
    @abstractmethod
    def plane(self) -> Plane: ...

    @property
    @abstractmethod
    def shows_sagittal(self) -> bool:
        """Whether it is sagittal, or a volume that is fine enough to be cut so."""

    @property
    @abstractmethod
    def slices(self) -> int: ...

    @property
    @abstractmethod
    def height(self) -> float:
        """Of its centre, in mm towards the head."""

    @abstractmethod
    def read(self, role: Role | None) -> tuple[list[Series], list[Concern]]:
        """One series, or one for each block of axial slices."""

    def require_comparable(self, rivals: Sequence["Candidate"], role: Role | None) -> None:  # noqa: B027
        """Refuse to choose among these, if that would be a guess."""


@dataclass(frozen=True)
class Request:
    source: Path
    series: Sequence[str] = ()
    """The user's own choice."""
    role: Role | None = None
    """What the user has said that the source holds."""
    given: Sequence[str] = ()
    """The roles that are filled from elsewhere."""
    seen: Mapping[str, Weighting] = field(default_factory=dict)
    """What the pixels showed at an earlier try, by key."""


def read_chosen(found: Sequence[Candidate], request: Request) -> tuple[list[Series], list[Concern]]:
    """The series to analyse, and notes that state the choice."""
    for visit in {each.visit for each in found}:
        study = [each for each in found if each.visit == visit]
        for each, weighting in zip(study, weightings([each.acquisition for each in study]), strict=True):
            each.weighting = weighting
    pool = _mri(_named(found, request) if request.series else found, request.source)
    concerns = []
    for each in pool:
        if each.weighting not in (Weighting.UNSTATED, request.seen.get(each.key, each.weighting)):
            concerns.append(note("series_chosen", f"The pixels of {each} speak against its header or name."))
    main = _for_role(pool, found, request) if request.role else _main(pool, found, request)
    _require_one_study([each for _, each in main], request.source)
    series: list[Series] = []
    used = []
    for role, candidate in [*main, *(() if request.role else _further(pool, main, request))]:
        try:
            read, more = candidate.read(role)
        except InputError:
            if (role, candidate) in main:
                raise
            concerns.append(note("series_unusable", f"{candidate} is damaged or unusable, and was left out"))
            continue
        weighting = weighting_as(role, request.seen.get(candidate.key, candidate.weighting))
        series += [replace(each, weighting=weighting, key=candidate.key) for each in read]
        used.append(candidate)
        what = "An axial series" if role is AXIAL else role.weighting if role else "The image"
        concerns += [note("series_chosen", f"{what} is {candidate}."), *more]
        if role in (T1, T2) and candidate.weighting not in (*_PLAIN, Weighting.UNSTATED):
            sentence = "It was used as asked, but the findings are meant for plain T1 and T2."
            concerns.append(note("unsuited_series", f"{candidate} is not plain. {sentence}"))
    # With a role, the other series may be read from the same folder.
    if unused := [each for each in found if each not in used and not request.role]:
        concerns.append(note("series_chosen", f"Not used: {listed(unused)}. Choose others with --series."))
    return series, concerns


def listed(candidates: Iterable[Candidate]) -> str:
    ordered = sorted(candidates, key=lambda each: each.number)
    entries = list(dict.fromkeys(str(each).removeprefix("DICOM ") for each in ordered))
    more = len(entries) - _MAX_LISTED
    return "; ".join(entries[:_MAX_LISTED]) + f"; and {more} more" * (more > 0)


def _main(
    pool: Sequence[Candidate], found: Sequence[Candidate], request: Request
) -> list[tuple[Role | None, Candidate]]:
    """The T2 and the T1. Series that say nothing stand in for them, for their pixels to tell."""
    if request.series:
        offered = _sagittal(pool)
    else:
        offered = _sagittal(pool, *_PLAIN) or _sagittal(pool, Weighting.UNSTATED)
        offered = _preferred(offered, lambda each: not each.acquisition.is_elsewhere)
    _require_one_study(offered, request.source)
    by_role: dict[Role | None, list[Candidate]] = {T2: [], T1: [], STIR: [], None: []}
    for each in offered:
        weighting = request.seen.get(each.key, each.weighting)
        if request.series or weighting in (*_PLAIN, Weighting.UNSTATED):
            by_role[_NEAREST_ROLE.get(weighting)].append(each)
    unstated = by_role.pop(None)
    chosen = {
        role: _best(each, role) for role, each in by_role.items() if each and role and role.name not in request.given
    }
    lacking = [role for role in (T2, T1) if role not in chosen]
    if len(unstated) == 1 and len(lacking) == 2:
        return [(None, unstated[0]), *chosen.items()]
    for role in lacking[: len(unstated)]:
        chosen[role] = _best(unstated, None)
        unstated.remove(chosen[role])
    if not (chosen or request.given):
        # A lone series is analysed for what it can show.
        lone = _sagittal(pool, *_NEAREST_ROLE, Weighting.OPPOSED) if len(found) == 1 else []
        return [(None, lone[0])] if lone else _refuse(pool, found, request)
    return [(role, chosen[role]) for role in (T1, T2, STIR) if role in chosen]


def _for_role(
    pool: Sequence[Candidate], found: Sequence[Candidate], request: Request
) -> list[tuple[Role | None, Candidate]]:
    role = request.role
    assert role
    if role is AXIAL:
        suited = _axial(pool) or [each for each in pool if each.plane is Plane.AXIAL]
        return [(role, each) for each in suited] or _refuse(pool, found, request)
    pool = _preferred(_sagittal(pool), lambda each: request.seen.get(each.key, role.weighting) is role.weighting)
    suited = _sagittal(pool, role.weighting) or _sagittal(pool, Weighting.UNSTATED)
    _require_one_study(suited, request.source)
    if not suited and (request.series or len(pool) == 1):
        suited = _preferred(pool, lambda each: _NEAREST_ROLE.get(each.weighting) is role)
    return [(role, _best(suited, role))] if suited else _refuse(found, found, request)


def _further(
    pool: Sequence[Candidate], main: list[tuple[Role | None, Candidate]], request: Request
) -> list[tuple[Role, Candidate]]:
    """The STIR and the axial series of the same visit."""
    stirs = [each for each in pool if request.seen.get(each.key, each.weighting) is Weighting.STIR]
    taken = [*request.given, *(role.name for role, _ in main if role)]
    offered = {STIR: _sagittal(stirs), AXIAL: _axial(pool)}
    chosen, further = [each for _, each in main], []
    for role in (role for role in offered if role.name not in taken):
        suited = [each for each in offered[role] if each not in chosen]
        if chosen:
            patient, study, day = chosen[0].visit
            _require_one_study([chosen[0], *(each for each in suited if each.visit[0] != patient)], request.source)
            suited = [each for each in suited if each.visit[1] == study or (day and each.visit[2] == day)]
            suited = [each for each in suited if each.acquisition.is_elsewhere <= chosen[0].acquisition.is_elsewhere]
        further += [(role, each) for each in (suited if role.repeats or not suited else [_ranked(suited)[0]])]
    return further


def _sagittal(pool: Sequence[Candidate], *wanted: Weighting) -> list[Candidate]:
    return [each for each in pool if (each.weighting in wanted or not wanted) and each.shows_sagittal]


def _axial(pool: Sequence[Candidate]) -> list[Candidate]:
    """All the T1 and T2, since each level may be a series of its own, but for reformatted copies."""
    axial = [each for each in pool if each.weighting in (*_PLAIN, Weighting.UNSTATED) and each.plane is Plane.AXIAL]
    axial = _preferred(axial, lambda each: each.weighting in _PLAIN)
    acquired = {each.weighting for each in axial if not each.acquisition.is_derived}
    axial = [each for each in axial if not (each.acquisition.is_derived and each.weighting in acquired)]
    return sorted(axial, key=lambda each: (each.number, each.height))


def _preferred(candidates: Sequence[Candidate], is_better: Callable[[Candidate], bool]) -> list[Candidate]:
    return list(filter(is_better, candidates)) or list(candidates)


def _best(candidates: Sequence[Candidate], role: Role | None) -> Candidate:
    rivals = _preferred(candidates, lambda each: each.weighting in _PLAIN)
    rivals = _preferred(rivals, lambda each: not each.acquisition.is_elsewhere)
    rivals = _preferred(rivals, lambda each: not each.acquisition.is_gradient_echo)
    rivals = _preferred(rivals, lambda each: each.acquisition.plane in (Plane.SAGITTAL, None))
    rivals[0].require_comparable(rivals, role)
    return _ranked(rivals)[0]


def _ranked(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Of the full stacks, those of the lowest station, with the one that is most like a routine series first."""
    most = max(each.slices for each in candidates)
    full = [each for each in candidates if each.slices >= min(_FULL_SHARE * most, _FULL_SLICES)]
    lowest = min(each.height for each in full)
    return sorted((each for each in full if each.height < lowest + _OTHER_STATION_MM), key=_merit, reverse=True)


def _merit(candidate: Candidate) -> tuple[float, ...]:
    """A later T2 is a retake, but a later T1 may have had contrast without saying so."""
    acquisition, later = candidate.acquisition, 1 if candidate.weighting in (Weighting.T2, Weighting.STIR) else -1
    return (
        candidate.station,
        candidate.plane is Plane.SAGITTAL,
        not acquisition.is_derived,
        candidate.slices <= _MOST_THICK_SLICES,
        candidate.slices * (candidate.weighting is not Weighting.T1),
        *(later * value for value in (*acquisition.order, acquisition.number("EchoTime", "EffectiveEchoTime"))),
    )


def _named(found: Sequence[Candidate], request: Request) -> list[Candidate]:
    named = []
    for wanted in request.series:
        spoken = words(wanted)
        exact = [
            each
            for each in found
            if wanted.lstrip("0") == str(each.number).lstrip("0")
            or wanted == each.acquisition.text("SeriesInstanceUID")
            or spoken == words(each.acquisition.description)
        ]
        partial = [each for each in found if set(spoken) <= set(words(each.acquisition.description))]
        if not exact and (re.fullmatch(r"[\d.]+", wanted) or not partial):
            raise InputError(f"{request.source} has no series '{wanted}'. It has {listed(found)}.")
        named += exact or partial
    return list(dict.fromkeys(named))


def _mri(candidates: Sequence[Candidate], source: object) -> list[Candidate]:
    mri = [each for each in candidates if each.acquisition.text("Modality") in ("MR", "OT", "")]
    if not mri:
        modalities = sorted({each.acquisition.text("Modality")[:8] for each in candidates})
        raise InputError(f"{source} is {' and '.join(modalities)}, not MRI. SpineCAD reads MRI only.")
    return mri


def _refuse(pool: Sequence[Candidate], found: Sequence[Candidate], request: Request) -> NoReturn:
    if request.role is AXIAL or not _sagittal(pool):
        lacking = "axial series" if request.role is AXIAL else "sagittal series, which SpineCAD needs"
        raise InputError(f"{request.source} has no {lacking}. It has {listed(pool)}.")
    raise InputError(
        f"{request.source} has no plain sagittal {request.role.weighting if request.role else 'T1 or T2'} series. "
        f"It has {listed(found)}. To use one of those all the same, give its number with --series."
    )


def _require_one_study(candidates: Sequence[Candidate], source: object) -> None:
    """Some exports give each series a study UID of its own. One patient's different series of one day are one study."""
    patients, studies, days = ({each.visit[part] for each in candidates} for part in range(3))
    kinds = {(each.weighting, each.plane) for each in candidates} if len(studies) > 1 else ()
    is_one_day = len(kinds) == len(candidates) and len(days) == 1 and all(patients)
    if len(patients) > 1 or (len(studies) > 1 and not is_one_day):
        found = f"{len(patients)} patients" if len(patients) > 1 else f"{len(studies)} studies"
        raise InputError(
            f"{source} holds scans of {found}. Give one study's folder, choose its series with --series, "
            "or use `spinecad batch` on a folder that has one study in each entry."
        )
