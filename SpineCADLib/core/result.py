"""What an analysis gives."""

from collections.abc import Mapping
from dataclasses import dataclass, make_dataclass
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Effect, joined
from SpineCADLib.core.geometry import Points
from SpineCADLib.core.landmarks import Landmarks
from SpineCADLib.core.spine import Spines

PRIMARY = "primary"


class Table(StrEnum):
    DISCS = "discs"
    VERTEBRAE = "vertebrae"
    STUDY = "study"
    """It has one row, whose level is empty."""

    @classmethod
    def of(cls, level: str) -> "Table":
        return cls.STUDY if not level else cls.VERTEBRAE if anatomy.is_body(level) else cls.DISCS


LEVEL_TABLES = (Table.DISCS, Table.VERTEBRAE)


class Row:
    """A frozen dataclass whose fields are the columns of its table, in order. None is an empty cell."""

    level: str

    @staticmethod
    def of(cells: Mapping[str, Any]) -> "Row":
        return _row_type(tuple(cells))(**cells)

    def but(self, **cells: Any) -> "Row":
        return Row.of(vars(self) | cells)

    def __reduce__(self) -> tuple[Any, ...]:
        return Row.of, (vars(self),)

    if TYPE_CHECKING:

        def __getattr__(self, column: str) -> Any: ...


@cache
def _row_type(columns: tuple[str, ...]) -> type:
    return make_dataclass("Row", columns, bases=(Row,), frozen=True)


@dataclass(frozen=True, eq=False)
class Marker:
    """Where on the image a number was measured."""

    level: str
    quantity: str
    """The column that it is evidence for, such as `anterior_mm`. A column may have several markers."""
    kind: Literal["line", "region"]
    points: Points
    """(n, 3) in LPS: the two ends of a line, or the corners of a closed region."""
    sequence: str = PRIMARY
    """The series that it lies on: the outlined one, the name of a `Role`, or a key of `Exam.axial_by_name`."""


@dataclass(frozen=True, eq=False)
class Result:
    case: str
    rows: tuple[Row, ...]
    """The discs and then the vertebrae, each from head to foot."""
    study: Row
    """The measures of the whole spine, such as `lordosis_deg`. They can also be read as attributes of the result."""
    concerns: tuple[Concern, ...]
    markers: tuple[Marker, ...]
    landmarks: Landmarks
    models: tuple[str, ...]
    """Each model that was used: its name and the start of its SHA-256."""

    def __getattr__(self, column: str) -> Any:
        if column.startswith("__") or column not in vars(self.study):
            raise AttributeError(column)
        return getattr(self.study, column)

    def table(self, table: Table) -> tuple[Row, ...]:
        return tuple(row for row in (*self.rows, self.study) if Table.of(row.level) is table)

    def row(self, level: str | None) -> Row | None:
        return next((row for row in (*self.rows, self.study) if row.level == level), None)

    @property
    def discs(self) -> tuple[Row, ...]:
        return self.table(Table.DISCS)

    @property
    def vertebrae(self) -> tuple[Row, ...]:
        return self.table(Table.VERTEBRAE)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the reader should know of the study as a whole."""
        return tuple(concern.text for concern in self.concerns_at(""))

    @property
    def warnings(self) -> list[Concern]:
        """The concerns that make an answer doubtful or prevent it."""
        return [concern for concern in self.concerns if concern.effect is not Effect.NOTE]

    @property
    def failure(self) -> str | None:
        """Why no level at all could be assessed, if none could."""
        if any(row.status == "ok" for row in self.rows):
            return None
        reasons = sorted(self.concerns, key=lambda concern: concern.code == "not_in_view")
        first = [concern for concern in reasons if concern.effect is Effect.BLOCK][:2]
        return f"No level could be assessed. {joined(first)}"

    def concerns_at(self, level: str) -> list[Concern]:
        """Those of this level alone, and not those that it shares with the whole study."""
        return [concern for concern in self.concerns if concern.level == level]


@dataclass(frozen=True, eq=False)
class Analysis(Result):
    """A result with the images and outlines that it rests on."""

    spines: Spines
