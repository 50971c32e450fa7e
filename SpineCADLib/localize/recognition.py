"""Which tool wrote a label map. The same value means different things to each, so order and shapes decide."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.anatomy import CANAL, SACRUM, UNNAMED_BODIES, UNNAMED_DISCS
from SpineCADLib.core.errors import InputError
from SpineCADLib.core.geometry import Grid, Points
from SpineCADLib.localize import schemes
from SpineCADLib.localize.naming import SURELY_SACRAL, endplate_ratio
from SpineCADLib.localize.schemes import Scheme

_SAMPLES = 20_000
# Set by hand, well between the kinds of region that each tells apart.
_CERVICAL_PITCH_MM = 21
_SHORTEST_COLUMN = 0.4
"""Of the height of all the regions."""
_ALL_DISCS_OVER_BODIES, _DISC_OVER_BODY = 0.7, 0.6
"""By volume."""
_SACRUM_OVER_BODY = 1.5
"""By height."""
_DEEPEST_BODY = 1.7
"""In distances to the next body. A deeper region has an arch, which hides its endplates."""


@dataclass(frozen=True, eq=False)
class Region:
    points: Points
    """(n, 2): a sample of its voxels, seen from the side."""
    size: int
    height: float
    depth: float
    front: Points
    """The middle of its front half, which in a whole vertebra is the body."""

    @classmethod
    def of(cls, points: Points, size: int) -> "Region":
        low, middle, high = np.percentile(points, [2, 50, 98], axis=0)
        height, depth = high - low
        return cls(points, size, height, depth, np.median(points[points[:, 1] <= middle[1]], axis=0))


Regions = Mapping[int, Region]


def recognise(
    labels: NDArray[Any], grid: Grid, source: object, tool: str | None, *, numbered_freely: bool = False
) -> tuple[dict[int, str], str]:
    """The name of each value of a sagittal label map, and a note that states the scheme."""
    regions = _measure(labels, grid)
    tool = tool and schemes.parse_tool(tool)
    if tool:
        scheme = _chosen(tool, regions)
    elif _is_binary(regions) or (numbered_freely and not _columns(regions) and not _has_discs(regions)):
        scheme = schemes.UNNAMED
    else:
        scheme = _recognised(regions, grid, source)
    names = _names(scheme, regions)
    note = f"Segmentation: {scheme.title}."
    if unknown := sorted(set(regions) - set(names)):
        note += f" Values left out, as not in that scheme: {_listed(unknown)}."
    return names, note


def _measure(labels: NDArray[Any], grid: Grid) -> dict[int, Region]:
    regions = {}
    for value, box in enumerate(ndimage.find_objects(labels), 1):
        if box:
            _, *indices = np.nonzero(labels[box] == value)
            sample = np.column_stack(indices)[:: 1 + len(indices[0]) // _SAMPLES]
            points = (sample + np.array([box[1].start, box[2].start])) * grid.spacing[1:]
            regions[value] = Region.of(points, len(indices[0]))
    return regions


def _is_binary(regions: Regions) -> bool:
    """One value gives no level, unless it is on one body and only ever means a lumbar one."""
    return len(regions) == 1 and bool(_columns(regions) or regions.keys().isdisjoint([*range(20, 26), *range(41, 47)]))


def _chosen(tool: str, regions: Regions) -> Scheme:
    """The tool's scheme that suits the map best. The user's word stands even if none fits."""
    own = [scheme for scheme in (*schemes.SCHEMES, schemes.UNNAMED) if scheme.tool == tool]
    scheme = next((scheme for scheme in own if _fits(scheme, regions)), own[0])
    return schemes.SPINEPS_UNLABELLED if scheme is schemes.SPINEPS and _counts_from_top(regions) else scheme


def _recognised(regions: Regions, grid: Grid, source: object) -> Scheme:
    fitting = [scheme for scheme in schemes.SCHEMES if _fits(scheme, regions)]
    if len(regions) == 1:
        return schemes.VERSE if schemes.VERSE in fitting else schemes.TOTALSPINESEG
    if schemes.SPINEPS in fitting and _counts_from_top(regions) and not (grid.sized and _is_neck(regions)):
        return schemes.SPINEPS_UNLABELLED
    if schemes.VERTEBRAE_MR in fitting and _starts_with_sacrum(regions):
        return schemes.VERTEBRAE_MR
    # A scheme that explains every value as part of the spine beats one that must call some of them other organs.
    fitting = [scheme for scheme in fitting if all(_names(scheme, regions).values())] or fitting
    if len({tuple(_names(scheme, regions).items()) for scheme in fitting}) == 1:
        return fitting[0]
    values = _listed(sorted(regions))
    if fitting:
        lowest = max(regions, key=lambda value: regions[value].front[0])
        readings = " or ".join(f"{scheme.tool} ({lowest} = {scheme.names[lowest] or 'no level'})" for scheme in fitting)
        raise InputError(
            f"The labels of {source} ({values}) are ambiguous: they could be those of {readings}. "
            "Say which with --scheme, or give --scheme unnamed to have the levels counted."
        )
    if len(regions.keys() & range(91, 96)) > 1 and len(regions.keys() & range(41, 47)) < 2:
        raise InputError(
            f"{source} looks like TotalSpineSeg's step1_output, which lacks the levels. Give step2_output."
        )
    raise InputError(
        f"The labels of {source} ({values}) fit no known scheme in their order and shapes. Name the segments in Slicer "
        f"(L4, L4-L5, canal), or give --scheme with one of {', '.join(schemes.TOOLS)}."
    )


def _names(scheme: Scheme, regions: Regions) -> dict[int, str]:
    """A disc is called after the bodies that really flank it, since tools number for five lumbar vertebrae."""
    if scheme is schemes.UNNAMED:
        return dict.fromkeys(regions, UNNAMED_BODIES)
    names = {value: scheme.names[value] for value in regions if value in scheme.names}
    rows = _body_rows(names, regions)
    for value, name in names.items():
        if anatomy.is_disc(name):
            above, below = _flanking(regions[value], rows)
            below = below or anatomy.bodies_beside(name)[1]
            if above and anatomy.is_disc(flanked := anatomy.disc_between(above, below)):
                names[value] = flanked if {above, below} & set(anatomy.bodies_beside(name)) else name
    return names


def _body_rows(names: Mapping[int, str], regions: Regions) -> dict[str, float]:
    """How far down each body lies, in the order of the names. Of two values for one body, the larger region counts."""
    by_size = sorted(names, key=lambda value: regions[value].size)
    rows = {names[value]: float(regions[value].front[0]) for value in by_size if anatomy.is_body(names[value])}
    return {body: rows[body] for body in anatomy.head_to_foot(rows)}


def _flanking(disc: Region, rows: Mapping[str, float]) -> tuple[str | None, str | None]:
    above = [body for body in rows if rows[body] < disc.front[0]]
    return above[-1] if above else None, next((body for body in rows if body not in above), None)


def _fits(scheme: Scheme, regions: Regions) -> bool:
    if not regions.keys() <= scheme.names.keys() or (scheme.marks and regions.keys().isdisjoint(scheme.marks)):
        return False
    names = {value: scheme.names[value] for value in regions}
    rows, columns = _body_rows(names, regions), _columns(regions)
    if not any(names.values()) or len(rows) < scheme.least_bodies:
        return False
    if any(upper >= lower for upper, lower in pairwise(rows.values())):
        return False
    discs = [value for value, name in names.items() if anatomy.is_disc(name)]
    levels = [value for value, name in names.items() if anatomy.is_body(name) and name != SACRUM]
    if columns.intersection(levels + discs) or (levels and _has_discs({value: regions[value] for value in levels})):
        return False
    for value in discs:
        (upper, lower), (above, below) = anatomy.bodies_beside(names[value]), _flanking(regions[value], rows)
        if (upper in rows or lower in rows) and above != upper and below != lower:
            return False
    return _classes_fit(names, regions)


def _classes_fit(names: Mapping[int, str], regions: Regions) -> bool:
    """Regions without a level run along the spine, and discs are the lesser part of it."""
    top, bottom = _span({value: regions[value] for value, name in names.items() if name})
    sizes = {}
    for name in (UNNAMED_BODIES, UNNAMED_DISCS, CANAL):
        if parts := [regions[value] for value in names if names[value] == name]:
            sizes[name] = sum(part.size for part in parts)
            if max(part.height for part in parts) < _SHORTEST_COLUMN * (bottom - top):
                return False
    if UNNAMED_DISCS not in sizes:
        return True
    return sizes[UNNAMED_DISCS] < _ALL_DISCS_OVER_BODIES * sizes.get(UNNAMED_BODIES, 0)


def _span(regions: Regions) -> tuple[float, float]:
    rows = np.concatenate([region.points[:, 0] for region in regions.values()])
    return rows.min(), rows.max()


def _columns(regions: Regions) -> set[int]:
    """The values that run along the spine, and so can't be one level."""
    top, bottom = _span(regions)
    return {value for value, region in regions.items() if region.height > max(2 * region.depth, (bottom - top) / 2)}


def _has_discs(regions: Regions) -> bool:
    """Whether thick and thin regions take turns from head to foot, as only bodies and discs do."""
    sizes = np.array([region.size for region in sorted(regions.values(), key=lambda region: region.front[0])])
    thin = np.flatnonzero(sizes[1:-1] < _DISC_OVER_BODY * np.minimum(sizes[:-2], sizes[2:]))
    return len(thin) >= max(3, len(sizes) // 2 - 1)


def _counts_from_top(regions: Regions) -> bool:
    return 1 in regions and regions.keys() <= schemes.SPINEPS_UNLABELLED.names.keys()


def _is_neck(regions: Regions) -> bool:
    rows = [regions[value].front[0] for value in range(2, 8) if value in regions]
    return len(rows) > 1 and np.median(np.diff(rows)) < _CERVICAL_PITCH_MM


def _starts_with_sacrum(regions: Regions) -> bool:
    """Whether value 1 is much longer than a vertebra, or narrows towards the feet as S1 does."""
    if not {1, 2, 3} <= regions.keys():
        return False
    first, second = regions[1], regions[2]
    if first.height > _SACRUM_OVER_BODY * max(second.height, regions[3].height):
        return True
    has_arch = first.depth > _DEEPEST_BODY * np.linalg.norm(first.front - second.front)
    return not has_arch and endplate_ratio(first.points, second.points) < SURELY_SACRAL


def _listed(values: list[int]) -> str:
    return ", ".join(map(str, values[:30])) + (", ..." if len(values) > 30 else "")
