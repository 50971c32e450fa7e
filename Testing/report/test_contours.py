import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from SpineCADLib.report.contours import contours


def test_ring_is_traced_on_its_true_edges():
    middle = np.array([30.0, 41.0])
    distance = np.linalg.norm(np.moveaxis(np.indices((64, 80)), 0, -1) - middle, axis=-1)
    outer, inner = sorted(contours((distance <= 25) & (distance > 12)), key=len, reverse=True)
    for line, radius in ((outer, 25), (inner, 12)):
        assert np.allclose(np.linalg.norm(line - middle, axis=1), radius, atol=0.5)
        assert np.allclose(line.mean(axis=0), middle, atol=0.01)


@given(arrays(bool, (7, 9)))
def test_every_pixel_edge_is_used_once(mask):
    padded = np.pad(mask, 1)
    edges = sum(np.count_nonzero(np.diff(padded, axis=axis)) for axis in (0, 1))
    lines = contours(mask)
    assert sum(map(len, lines)) == edges
    assert len(lines) >= ndimage.label(mask, np.ones((3, 3)))[1]
