"""Check the user's outlines against the bodies that the network finds in the image. They are never redrawn."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from SpineCADLib.core import anatomy
from SpineCADLib.core.concerns import Concern, Effect, Lifetime, block, doubt
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid, Mask, Points
from SpineCADLib.core.inputs import Inputs
from SpineCADLib.core.outlines import Outlined, Outlines
from SpineCADLib.core.roles import Weighting
from SpineCADLib.core.spine import Spine
from SpineCADLib.localize.completion import matching_bodies
from SpineCADLib.localize.derivation import derive_landmarks
from SpineCADLib.localize.lasting import OUTLINE_EDITED, still_holding
from SpineCADLib.localize.naming import doubts_of_given_names
from SpineCADLib.measure.morphometry import body_heights

MISPLACED, _PARTIAL = "misplaced_outlines", "partial_outline"

# Chosen to pass the public outlines of Sudirman, SPIDER and the volumes, on the series that they were drawn on.
_FURTHEST_MM, _FURTHEST_SIDEWAYS_MM = 2.5, 6
"""Between the centres of the user's body and the network's, for the median body."""
_LEAST_COVER, _ON_BONE = 0.7, 0.6
"""The share of the network's body that the user's covers, and the other way round."""
_LEAST_HEIGHT, _HEIGHT_ERROR_MM = 0.8, 4
"""An outline that lacks more than a fifth of a height would pass for a fracture."""
_LIKE_MARROW = 1.35
"""The factor within which a signal is that of the body's own marrow. Set by hand."""


def check_outlines(
    series: Series, own: Outlines, network: Outlined, inputs: Inputs, saved: tuple[Concern, ...]
) -> Iterator[Concern]:
    """`own` are the outlines of `inputs`, named and on the network's grid. `saved` are the concerns they came with."""
    found = network.outlines
    matches = matching_bodies(own, found)
    # The network's own outlines keep its doubts, even from a program that has dropped those saved with them.
    if set(map(own.digest, own.bodies)) & set(map(found.digest, found.bodies)):
        yield from still_holding(network.concerns, own)
    fits = {body: _fit(own, found, body, match) for body, match in matches.items()}
    is_on_bone = 2 * sum(on_bone > _ON_BONE for on_bone, _, _ in fits.values()) >= len(own.bodies)
    settled = {each.level for each in saved if each.code in (OUTLINE_EDITED.code, _PARTIAL)} | {anatomy.SACRUM}
    offsets = np.array([offset for body, (_, _, offset) in fits.items() if body not in settled]).reshape(-1, 3)
    is_misplaced = not is_on_bone or _is_offset(offsets)
    if is_misplaced:
        yield doubt(MISPLACED, "the outlines don't lie on the bodies that the image shows", lifetime=Lifetime.OUTLINE)
    else:
        yield from doubts_of_given_names(network, matches)
    heights, true_heights = _heights(own), _heights(found)
    for body in (body for body in matches if body not in settled):
        height, true_height = heights.get(body, 0), true_heights.get(matches[body], 0)
        is_low = np.any(height < np.minimum(_LEAST_HEIGHT * true_height, true_height - _HEIGHT_ERROR_MM))
        is_partial = is_low or fits[body][1] < _LEAST_COVER
        if is_partial and inputs.outlines and _leaves_grid(found, matches[body], inputs.outlines.grid):
            yield block("cut_off", "it is cut off by the edge of the segmentation", body, Lifetime.OUTLINE)
        elif is_partial and (is_low or not is_misplaced):
            is_marrow = _lacks_marrow(series, own.mask(body), found, matches[body])
            # With the user's own points, the lengths don't come from the outline.
            effect = Effect.BLOCK if is_marrow and body not in inputs.landmarks else Effect.DOUBT
            covers = "covers" if is_marrow else "may cover"
            sentence = f"its outline {covers} only part of the body that the image shows"
            yield Concern(_PARTIAL, sentence, effect, body, lifetime=Lifetime.OUTLINE)


def doubts_beside_partial_bodies(spine: Spine) -> Iterator[Concern]:
    partial = {level for level, concern in spine.blocked.items() if concern.code == _PARTIAL}
    for disc in spine.discs:
        for body in anatomy.bodies_beside(disc):
            if body in partial and disc not in spine.blocked:
                yield doubt(_PARTIAL, f"the outline of {body} is partial", disc)


def _fit(own: Outlines, found: Outlines, body: str, match: str) -> tuple[float, float, Points]:
    """The share of the user's body that lies on the network's, the share of that which it covers, and its offset."""
    spans = zip(own.boxes[body], found.boxes[match], strict=True)
    box = tuple(slice(min(one.start, other.start), max(one.stop, other.stop)) for one, other in spans)
    mine, theirs = own.mask(body, box), found.mask(match, box)
    # A mask may be of a few slices only. That is no offset, unless it is centred beside the body.
    both = mine.any(axis=(1, 2)) & theirs.any(axis=(1, 2))
    shared = np.count_nonzero((mine & theirs)[both])
    offset = np.argwhere(mine[both]).mean(axis=0) - np.argwhere(theirs[both]).mean(axis=0)
    offset[0] = np.nonzero(mine)[0].mean() - np.nonzero(theirs)[0].mean()
    return shared / np.count_nonzero(mine[both]), shared / np.count_nonzero(theirs[both]), offset * own.grid.spacing


def _lacks_marrow(series: Series, mine: Mask, found: Outlines, match: str) -> bool:
    """Whether what the user left out looks like the rest. The network may draw a collapsed body into its discs."""
    lacking = found.mask(match) & ~mine & mine.any(axis=(1, 2), keepdims=True)
    # Without its rims, which any two outlines differ by.
    lacking = ndimage.binary_erosion(lacking, np.ones((1, 3, 3)))
    marrow, signal = np.median(series.voxels[mine]), series.voxels[lacking]
    discs = [series.voxels[found.mask(disc)] for disc in found.discs if match in anatomy.bodies_beside(disc)]
    if series.weighting is Weighting.T1 and discs and marrow < _LIKE_MARROW * np.median(np.concatenate(discs)):
        return False  # replaced marrow looks like disc, so the image can't show where the body ends
    is_alike = (signal >= marrow / _LIKE_MARROW) & (signal <= marrow * _LIKE_MARROW)
    return bool(2 * np.count_nonzero(is_alike) > is_alike.size)


def _is_offset(offsets: Points) -> bool:
    """From (body, 3) in mm: sideways, down and back."""
    sideways, in_plane = np.abs(offsets[:, 0]), np.linalg.norm(offsets[:, 1:], axis=1)
    return bool(2 * np.count_nonzero((in_plane > _FURTHEST_MM) | (sideways > _FURTHEST_SIDEWAYS_MM)) > len(offsets))


def _heights(outlines: Outlines) -> dict[str, Points]:
    landmarks = derive_landmarks(outlines, {})
    return {
        body: np.array([height.value for height in body_heights(outlines.grid.to_plane(landmarks[body]))])
        for body in filter(anatomy.is_body, landmarks)
    }


def _leaves_grid(found: Outlines, body: str, grid: Grid) -> bool:
    indices = grid.to_index(found.grid.to_patient(np.argwhere(found.mask(body))))[:, 1:]
    beyond = ((indices < -0.5) | (indices > np.array(grid.shape[1:]) - 0.5)).any(axis=1)
    return bool(beyond.mean() > 1 - _LEAST_COVER)
