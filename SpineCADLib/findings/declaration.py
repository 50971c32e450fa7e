"""How a finding is declared. Tables, pages, the draft, the panel and reviews all work from these declarations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, StrEnum, auto
from itertools import permutations
from typing import Any, TypeVar

from SpineCADLib.core.concerns import Concern
from SpineCADLib.core.geometry import Points
from SpineCADLib.core.result import PRIMARY, Marker, Row, Table
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine, Spines
from SpineCADLib.learning.model import Model
from SpineCADLib.measure.marrow import Sample
from SpineCADLib.measure.morphometry import Measurement

Shared = TypeVar("Shared")
Code = tuple[str, str, str]
"""A standard concept for DICOM: value, scheme and meaning. What has none is coded in SpineCAD's own scheme."""


class Severity(IntEnum):
    NORMAL = auto()
    UNASSESSED = auto()
    MINOR = auto()
    ABNORMAL = auto()

    def __str__(self) -> str:
        return self.name.lower()


class Section(StrEnum):
    """Of the draft, in its order."""

    ALIGNMENT = "Alignment"
    BODIES = "Bodies"
    DISCS = "Discs"


class Unit(Enum):
    """With how a value is written for people."""

    NONE = "{}"
    MM = "{:z.1f}"
    AREA = "{:.0f}\N{NO-BREAK SPACE}mm²"
    DEGREES = "{:z.0f}°"
    RATIO = "{:z.2f}"
    SHARE = "{:z.0%}"
    PROBABILITY = "{:.0%}"


@dataclass(frozen=True)
class Grade:
    words: str
    severity: Severity = Severity.NORMAL
    code: Code | None = field(default=None, kw_only=True)
    urgency: int = field(default=0, kw_only=True)
    """Orders the grades of one severity, across findings. The highest is told first."""
    summed_up_as: str = field(default="", kw_only=True)
    """For a minor change: the words under which the impression and the worklist give it, with others like it."""

    @property
    def gravity(self) -> tuple[int, int]:
        return self.severity, -1 if self.summed_up_as else self.urgency


@dataclass(frozen=True)
class Event:
    """That a graded column has one of some grades, the mildest first."""

    column: str
    grades: tuple[Any, ...]


@dataclass(frozen=True)
class Measure:
    """One column."""

    column: str
    heading: str
    unit: Unit = Unit.NONE
    code: Code | None = field(default=None, kw_only=True)
    grades: Mapping[Any, Grade] = field(default_factory=dict)
    """Every value that it can have, mildest first, if it is not a quantity."""
    chance_of: Event | None = None
    """What a probability is the probability of. With it, a site's labels can score and calibrate it."""
    colour: str = ""
    """Of its lines or regions on the image."""
    is_labelled: bool = False
    """Whether its number is printed beside its line."""
    in_report: bool = False
    """Whether the report's table has it. A level's close-up lists every measure."""
    picks_slice: bool = False
    """Whether a close-up shows the slice that it was measured on, in place of the midline."""
    brief_heading: str = ""
    """With one, the narrow tables of the panel and the terminal have it too."""
    refine: Callable[[Row, Grade], Grade] | None = None
    """Suits the words or severity of its grade to the rest of the row, such as a probability."""

    def grade_in(self, row: Row) -> Grade | None:
        grade = self.grades.get(getattr(row, self.column))
        return self.refine(row, grade) if grade and self.refine else grade

    def text(self, value: Any) -> str:
        """A value, for people."""
        if value is None:
            return ""
        if self.grades:
            return self.grades[value].words
        if self.unit is Unit.PROBABILITY and round(value, 2) in (0, 1):
            return ">99%" if round(value) else "<1%"
        return self.unit.value.format(value)


DEGENERATIVE = "degenerative change"
BASIS = Measure("basis", "Basis")
YES_OR_NO = {False: Grade("no", code=("373067005", "SCT", "No")), True: Grade("yes", code=("373066001", "SCT", "Yes"))}
DEGENERATIVE_SIGN = {
    False: Grade("none seen", code=YES_OR_NO[False].code),
    True: Grade("seen", Severity.MINOR, code=YES_OR_NO[True].code, summed_up_as=DEGENERATIVE),
}


def hedged(phrase: str, probability: float | None, verdict: Any) -> str:
    """A finding is only called possible until the odds are two to one, or a reader has confirmed it."""
    return f"possible {phrase}" if verdict is None and probability is not None and probability < 2 / 3 else phrase


@dataclass
class Observation:
    """What one finding says of one level."""

    values: dict[str, Any] = field(default_factory=dict)
    """By column. One that is left out is an empty cell."""
    markers: list[Marker] = field(default_factory=list)
    concerns: list[Concern] = field(default_factory=list)
    """The pipeline fills in their level and their finding."""
    is_calibrated: bool = False

    def add_length(self, spine: Spine, level: str, column: str, length: Measurement | None, index: int) -> None:
        """A length that was measured on slice `index`, with its lines. With no pixel size it has only those."""
        if length:
            self.values[column] = length.value if spine.grid.sized else None
            self.markers += [Marker(level, column, "line", spine.grid.from_plane(index, line)) for line in length.lines]

    def add_region(self, spine: Spine, level: str, column: str, corners: Points) -> None:
        """A place on the level's midline slice that a grade speaks of."""
        self.markers.append(Marker(level, column, "region", spine.grid.from_plane(spine.slice_of(level), corners)))

    def add_regions(self, spine: Spine, level: str, column: str, samples: Sequence[Sample]) -> None:
        sequence = spine.series.role.name if spine.series and spine.series.role else PRIMARY
        for sample in samples:
            corners = spine.grid.from_plane(sample.slice, sample.region)
            self.markers.append(Marker(level, column, "region", corners, sequence))


class Context:
    """All that a finding may look at."""

    def __init__(self, spines: Spines, models: Sequence[Model] = ()) -> None:
        self.spines, self.spine, self.exam, self.models = spines, spines.primary, spines.exam, models
        self.values: dict[str, dict[str, Any]] = {}
        """What the findings that are listed earlier have observed, by level and column."""
        self.used: dict[str, None] = {}
        """The shipped model files that were read, in order."""
        self._shared: dict[object, Any] = {}

    def shared(self, work: Callable[["Context"], Shared]) -> Shared:
        """Do work that serves several levels or findings, such as running a network, only once."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return self._shared[work]

    def model_for(self, *tasks: str, level: str = "") -> Model | None:
        """With a `level`, the first that has learned it."""
        models = (model for model in self.models if model.task in tasks)
        return next((model for model in models if not level or model.has_learned(level)), None)

    def calibrate(self, finding: "Finding", found: Observation, likeliest: Any = None) -> None:
        """Give the default's probabilities and grades a site's scale and cuts, if a model has them.

        The pipeline does it for every observation. A finding that goes on from its grade does it first. A grade that
        becomes positive is the mildest such one, or else `likeliest`.
        """
        values, is_done, found.is_calibrated = found.values, found.is_calibrated, True
        if is_done or values.get("basis") in {model.name for model in self.models if model.variants}:
            return
        events = {each.column: each.chance_of for each in finding.measures if each.chance_of}
        # The widest event comes first, so that the gravest has the last word.
        for column in sorted(events, key=lambda column: -len(events[column].grades)):
            event, model = events[column], next((each for each in self.models if column in each.adjustments), None)
            if model is None or values.get(column) is None:
                continue
            values[column] = float(model.adjustments[column](values[column]))
            is_found = values[column] >= model.adjustments[column].cut
            if is_found != (values[event.column] in event.grades):
                grades = list(next(each.grades for each in finding.measures if each.column == event.column))
                milder = grades[grades.index(event.grades[0]) - 1]
                values[event.column] = (likeliest or event.grades[0]) if is_found else milder
            values |= {"basis": model.name} if "basis" in values else {}
        for wide, narrow in permutations((column for column in events if values.get(column) is not None), 2):
            if events[wide].column == events[narrow].column and {*events[wide].grades} > {*events[narrow].grades}:
                values[wide] = max(values[wide], values[narrow])


@dataclass(frozen=True)
class Sign:
    """One of the things that an answer rests on."""

    name: str
    is_present: bool | None
    """None if it could not be looked for."""
    literature: str
    """How often it is found in each kind of disease, and the source."""

    @property
    def state(self) -> str:
        return {True: "present", False: "absent", None: "not seen"}[self.is_present]


@dataclass(frozen=True)
class Count:
    """A column of `summary.csv` that counts levels."""

    column: str
    includes: Callable[[Row, Any], bool]
    """Given a row and its final answer."""
    others: str
    """What the worklist calls the levels that are neither counted nor normal."""


@dataclass(frozen=True, eq=False)
class Finding:
    name: str
    title: str
    table: Table
    measures: Sequence[Measure]
    observe: Callable[[Context, str], Observation | None]
    """For one level that is fit to be judged. It may raise `NotAssessableError`."""
    graded_by: str = ""
    """The column that holds its answer, and that a reader gives a verdict on. Without one, it is only measured."""
    needs: Sequence[Weighting] = ()
    """Without these sagittal series its cells stay empty."""
    phrase: Callable[[Row, Any], str] | None = None
    """What the draft says of a row, given a grade that is not normal. By default, the title and the grade's words."""
    brief: Callable[[Row, Any], str] | None = None
    """What the impression says, if that is less than `phrase`."""
    under: Section | None = None
    """Where the draft tells it, if not with the rest of its table."""
    when_normal: str = ""
    """What the draft says of the normal `{levels}`, if anything. Findings that share it must all be normal there."""
    when_unassessed: str = ""
    """Likewise of the `{levels}` that were judged for the table's headline, but not for this finding."""
    is_notable: Callable[[Row], bool] | None = None
    """Whether the draft gives its `phrase` even though the grade is normal or missing."""
    signs: Callable[[Row], Sequence[Sign]] | None = None
    """What is listed beside a row's answer."""
    count: Count | None = None
    mark: str = ""
    """What stands for it in a row of the panel. By default, its initial."""

    @property
    def section(self) -> Section:
        return self.under or (Section.DISCS if self.table is Table.DISCS else Section.BODIES)

    @property
    def grades(self) -> Mapping[Any, Grade]:
        return next((measure.grades for measure in self.measures if measure.column == self.graded_by), {})
