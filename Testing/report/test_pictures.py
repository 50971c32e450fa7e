from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from SpineCADLib.core.exam import Series
from SpineCADLib.core.geometry import Grid
from SpineCADLib.core.outlines import Outlines
from SpineCADLib.core.spine import Spine
from SpineCADLib.report.pictures import Picture, centre, view_of

GRID = Grid((5, 200, 300), np.array([[-4.0, 0, 0, 9], [0, 0, 0.5, -20], [0, -1, 0, 70], [0, 0, 0, 1]]))
BODIES = {"L3": (0, 40), "L4": (2, 90), "L5": (4, 140)}


@pytest.fixture
def spine():
    """A spine that leans through the stack, with pixels that are not square. Each body is bright on one slice."""
    masks, landmarks = {}, {}
    for body, (index, top) in BODIES.items():
        masks[body] = np.zeros(GRID.shape, bool)
        masks[body][index, top : top + 30, 80:160] = True
        landmarks[body] = GRID.to_patient([(index, top + 29 * (n % 2), 80 + 79 * (n // 6)) for n in range(12)])
    voxels = np.int16(1000) * np.any(list(masks.values()), axis=0)
    return Spine(Series(voxels, GRID, GRID), Outlines.from_masks(masks, GRID), landmarks)


def test_midline_passes_through_each_levels_own_slice(spine):
    picture = Picture.midline(spine)
    image, outlines = np.asarray(picture.image(400)), picture.outlines()
    for body in BODIES:
        row, column = ((centre(spine, body) - picture.corner) / picture.size * image.shape).astype(int)
        assert image[row, column] > 240
        assert outlines[body][0].mean(axis=0) == pytest.approx(centre(spine, body), abs=0.3)


def test_image_lies_under_its_outline(spine):
    picture = Picture.midline(spine).close_up(view_of(spine, "L4") + 5, 2)
    image = np.asarray(picture.image(256))
    middle = picture.corner + (np.array(ndimage.center_of_mass(image)) + 0.5) / image.shape * picture.size
    assert middle == pytest.approx(centre(spine, "L4"), abs=0.05)
    assert list(picture.outlines()) == ["L4"]


def test_blank_scan_with_no_level_and_a_close_up_past_the_edge(spine):
    blank = replace(spine, series=Series(np.zeros(GRID.shape), GRID, GRID), landmarks={})
    whole = Picture.midline(blank)
    assert whole.size.tolist() == [200, 150]
    assert whole.close_up(np.array([(900.0, -900), (960, -840)]), 0).image(50).getextrema() == (0, 0)
