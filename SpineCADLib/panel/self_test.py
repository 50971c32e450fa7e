"""The check that a person runs in real Slicer: the real analysis, the real panel, and a scene saved and opened."""

# ruff: noqa: PT009  (Slicer runs this with unittest)

import tempfile
import unittest
from pathlib import Path

import slicer

from SpineCADLib.panel import desktop
from SpineCADLib.panel.packages import Installer
from SpineCADLib.panel.panel import Panel
from SpineCADLib.report.result import to_json
from SpineCADLib.scene import current


def run(test: unittest.TestCase) -> None:
    """Closes the scene, as Slicer's self-tests do."""
    Installer(desktop.install_packages).require("onnxruntime")
    slicer.mrmlScene.Clear(0)
    reading = current.analyze(current.add_sample())
    rows = {row.level: vars(row) for row in reading.rows}
    test.assertEqual(rows["L4-L5"]["finding"], "herniation")
    test.assertEqual([rows[level]["vcf_class"] for level in ("L1", "L2", "L3")], ["benign", "normal", "malignant"])

    panel = Panel()
    try:
        test.assertIs(panel.reading, reading)
        test.assertEqual(panel.ui.discsTable.rowCount, len(reading.result.discs))
        points = reading.record.points
        corner = points.GetControlPointIndexByLabel("L2 #1")
        right, front, up = points.GetNthControlPointPosition(corner)
        points.SetNthControlPointPosition(corner, right, front, up - 4)
        panel.update()
        front_height = next(row.anterior_mm or 0 for row in reading.result.vertebrae if row.level == "L2")
        test.assertAlmostEqual(front_height, rows["L2"]["anterior_mm"] - 4, delta=1)
    finally:
        panel.close()
        panel.widget.deleteLater()

    saved = to_json(reading.result)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        bundle = str(Path(folder) / "scene.mrb")
        test.assertTrue(slicer.mrmlScene.WriteToMRB(bundle))
        test.assertTrue(slicer.mrmlScene.ReadFromMRB(bundle, True))
    opened = current.reading_of(current.current_choices())
    test.assertEqual(opened and to_json(opened.result), saved)
    test.assertFalse(opened and opened.refresh())
