"""Each measurement on outlines of known size, to within half a pixel."""

import numpy as np
import pytest

from SpineCADLib.findings.declaration import Severity
from SpineCADLib.report.tables import severity
from Testing.known_spine import CANAL_MM, FLUID_SIGNAL, SOUND, judged, known_spine

# A tilted edge crosses many pixels, which is what lets it be placed more finely than one.
GRIDS = pytest.mark.parametrize(("pixel", "tilt"), [(0.4, 9), (0.73, -12), (0.73, 21), (1.0, 14)])


@GRIDS
def test_body_heights_and_wall(pixel, tilt):
    wanted = {"L1": (17, 21, 27), "L3": (26, 17, 27), "L5": SOUND["L5"].heights}
    rows, _ = judged(known_spine(pixel, tilt, L4={"bow": 2.5}, **{n: {"heights": h} for n, h in wanted.items()}))
    for level, heights in wanted.items():
        row = rows[level]
        assert (row.anterior_mm, row.middle_mm, row.posterior_mm) == pytest.approx(heights, abs=pixel / 2)
    assert rows["L4"].wall_convexity_mm == pytest.approx(2.5, abs=pixel / 2)
    assert rows["L2"].wall_convexity_mm == pytest.approx(0, abs=pixel / 2)


@GRIDS
def test_disc_measurements(pixel, tilt):
    rows, _ = judged(known_spine(pixel, tilt, L2={"reach": 5, "disc": 11}))
    assert rows["L2-L3"].displacement_mm == pytest.approx(5, abs=pixel / 2)
    assert rows["L1-L2"].displacement_mm == pytest.approx(0, abs=pixel / 2)
    assert rows["L2-L3"].height_mm == pytest.approx(np.mean([12, 12.5, 11]), abs=pixel / 2)
    assert rows["L1-L2"].canal_ap_mm == pytest.approx(CANAL_MM, abs=pixel / 2)
    assert rows["L2-L3"].canal_ap_mm == pytest.approx(CANAL_MM - 4, abs=pixel / 2)


@GRIDS
@pytest.mark.parametrize(("slip", "grade"), [(2, 0), (6, 1), (-4, 0), (-6, 1), (11, 2)])
def test_slip_is_graded_and_is_not_a_herniation(pixel, tilt, slip, grade):
    row = judged(known_spine(pixel, tilt, L2={"slip": slip}))[0]["L2-L3"]
    assert row.slip_mm == pytest.approx(slip, abs=pixel / 2)
    assert row.meyerding == grade
    assert row.displacement_mm == pytest.approx(0, abs=pixel / 2)


def test_a_slip_alone_makes_its_row_abnormal():
    rows, _ = judged(known_spine(L4={"slip": 14}))
    assert (rows["L4-L5"].finding, rows["L4-L5"].meyerding) == ("normal", 2)
    assert (severity(rows["L4-L5"]), severity(rows["L2-L3"])) == (Severity.ABNORMAL, Severity.NORMAL)


def test_lordosis_is_the_angle_between_the_upper_endplates():
    _, result = judged(known_spine(0.4, 10, L1={"heights": (21, 24, 27)}, S1={"heights": (36, 28, 20)}))
    assert result.lordosis_deg == pytest.approx(-np.degrees(np.arctan(3 / 33) + np.arctan(8 / 33)), abs=1)


def test_signal_ratios():
    rows, result = judged(known_spine(image=True, L3={"signal": 400}))
    assert rows["L3"].marrow_to_disc == pytest.approx(1.6, abs=0.02)
    assert rows["L3"].marrow_to_bodies == pytest.approx(0.8, abs=0.02)
    assert result.vbq == pytest.approx(500 / FLUID_SIGNAL, abs=0.05)


def test_each_line_on_the_image_is_as_long_as_its_number():
    rows, result = judged(known_spine(0.6, 8, L2={"reach": 4}, L4={"slip": 5}))
    for quantity in (
        "anterior_mm",
        "middle_mm",
        "posterior_mm",
        "displacement_mm",
        "height_mm",
        "canal_ap_mm",
        "slip_mm",
    ):
        for level, row in rows.items():
            if getattr(row, quantity, None) is not None:
                lines = [m.points for m in result.markers if (m.level, m.quantity) == (level, quantity)]
                length = np.mean([np.linalg.norm(end - start) for start, end in lines])
                assert length == pytest.approx(abs(getattr(row, quantity)), abs=1e-4)
