"""The result of an analysis. The fields of a row are the columns of its table, in order; None is an empty cell."""

from dataclasses import dataclass
from typing import Literal

from SpineCADLib.core.geometry import Points
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.spine import Views

Status = Literal["ok", "not_assessable"]
DiscClass = Literal["normal", "bulge", "herniation"]
VcfClass = Literal["normal", "benign", "malignant", "indeterminate"]
Marrow = Literal["preserved", "unclear", "replaced"]


@dataclass(frozen=True)
class DiscRow:
    level: str
    status: Status
    finding: DiscClass | None = None
    p_herniation: float | None = None
    displacement_mm: float | None = None
    """How far the disc reaches behind the bodies' back walls, on the slice where that is greatest."""
    height_mm: float | None = None
    canal_ap_mm: float | None = None
    slip_mm: float | None = None
    """Positive when the upper body has slipped forwards."""
    pfirrmann: int | None = None
    basis: str = ""
    note: str = ""
    meyerding: int | None = None
    """0 for a slip too small to grade."""
    side: Literal["left", "central", "right"] | None = None
    """Where a bulge or herniation reaches furthest. Only a stack can tell."""
    slice: int | None = None
    """The slice of greatest displacement, counted from 1 on the patient's left."""
    slices_examined: int | None = None
    doubtful: bool = False
    """A reader should check this row; the note says why."""
    reader_verdict: DiscClass | None = None


@dataclass(frozen=True)
class VertebraRow:
    level: str
    status: Status
    vcf_class: VcfClass | None = None
    p_fracture: float | None = None
    p_malignant: float | None = None
    genant: int | None = None
    height_loss: float | None = None
    """The largest share of its expected height that the body has lost, from 0 to 1."""
    anterior_mm: float | None = None
    middle_mm: float | None = None
    posterior_mm: float | None = None
    basis: str = ""
    note: str = ""
    shape: Literal["wedge", "biconcave", "crush"] | None = None
    wall_convexity_mm: float | None = None
    """How far the back wall bows behind the line between its corners. A normal wall is hollow, and so negative."""
    convex_wall: bool | None = None
    marrow: Marrow | None = None
    marrow_to_disc: float | None = None
    marrow_to_bodies: float | None = None
    doubtful: bool = False
    reader_verdict: VcfClass | None = None


@dataclass(frozen=True, eq=False)
class Marker:
    """Where on the image a number was measured."""

    level: str
    """Empty for `lordosis_deg` and `vbq`, which belong to the whole spine."""
    quantity: str
    """The column or field that it is evidence for, such as `anterior_mm`. A quantity may have several markers."""
    kind: Literal["line", "region"]
    points: Points
    """(n, 3) in LPS: the two ends of a line, or the corners of a closed region."""
    sequence: Literal["t1", "primary"] = "primary"


@dataclass(frozen=True, eq=False)
class Findings:
    inputs: Inputs
    """As given, but with an unsorted scan sorted."""
    views: Views
    discs: tuple[DiscRow, ...]
    vertebrae: tuple[VertebraRow, ...]
    lordosis_deg: float | None
    vbq: float | None
    markers: tuple[Marker, ...]
    notes: tuple[str, ...]
    """What the reader should know of the study as a whole."""
    models: tuple[str, ...]
    """Each model that was used: its name and the start of its SHA-256."""

    @property
    def case(self) -> str:
        return self.inputs.case
