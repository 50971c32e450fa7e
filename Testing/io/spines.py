"""A small block spine whose every voxel is known, for tests that need no real scan."""

import numpy as np

from SpineCADLib.core import anatomy
from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.outlines import Outlines

BODIES = ("T12", "L1", "L2", "L3", "L4", "L5", "S1")


def sagittal_grid(shape, spacing=(4.0, 2.0, 2.0), origin=(12.0, -40.0, 130.0)):
    affine = np.eye(4)
    affine[:3, :3] = np.array([[-1, 0, 0], [0, 0, 1], [0, -1, 0]]) * spacing
    affine[:3, 3] = origin
    return Grid(shape, affine)


def block_outlines(bodies=BODIES, slices=5):
    """Bodies 28 mm high with a disc between each two, and the canal behind. S1 narrows towards the feet."""
    grid = sagittal_grid((slices, 150, 64))
    masks = {}

    def fill(name, rows, columns):
        masks.setdefault(name, np.zeros(grid.shape, bool))[:, rows, columns] = True

    for index, body in enumerate(bodies):
        top = 4 + 18 * index
        for row in range(14):
            fill(body, top + row, slice(14 + row * (body == "S1"), 33))
        if index:
            fill(anatomy.disc_between(bodies[index - 1], body), slice(top - 4, top), slice(14, 33))
    fill("canal", slice(4, 18 * len(bodies)), slice(35, 42))
    return Outlines.from_masks(masks, grid)


def block_scan(seed=0, slices=5):
    """Noise makes each voxel its own, so that any flip or shift shows."""
    outlines = block_outlines(slices=slices)
    noise = np.random.default_rng(seed).integers(0, 60, outlines.grid.shape)
    return Series.from_array((noise + 12 * outlines.labels.astype(int)).astype(np.uint8), outlines.grid)


def label_map(outlines, values):
    """The outlines as one tool's values. Names that `values` lacks are left out."""
    return np.array([0, *(values.get(name, 0) for name in outlines.names)], np.uint8)[outlines.labels]


def body_points(centre=(0.0, 0.0, 0.0), tilt=0.0, height=26.0, depth=34.0):
    """Koh's 12 points of a box in LPS. A positive tilt, in degrees, lowers the front, as at L5."""
    down = np.array([0, 1, 2, 3, 3, 3, 3, 2, 1, 0, 0, 0]) / 3 - 0.5
    back = np.roll(down, 3)
    sine, cosine = np.sin(np.radians(tilt)), np.cos(np.radians(tilt))
    return np.add(centre, np.outer(down * height, (0, sine, -cosine)) + np.outer(back * depth, (0, cosine, sine)))


def notes_of(inputs):
    return tuple(each.text for each in inputs.concerns)


def assert_same_scan(found, expected, gain=1.0, offset=0.0):
    assert found.grid.matches(expected.grid)
    np.testing.assert_allclose((found.voxels.astype(float) - offset) / gain, expected.voxels, atol=0.01)


def assert_same_outlines(found, expected, names=None):
    names = expected.boxes if names is None else names
    assert set(found.boxes) == set(names)
    for name in names:
        assert np.array_equal(found.on(expected.grid).mask(name), expected.mask(name)), name
