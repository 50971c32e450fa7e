"""Render docs/images/panel.png: the panel beside real MRML slice views, on the phantom.

python -m Testing.render_panel [FILE]
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from PyQt5 import QtGui

from Testing.host import application
from Testing.host.slice_view import SliceView
from Testing.host.user import User

PANEL_WIDTH, VIEW_WIDTH = 450, 400


def grab(widget):
    image = widget.grab().toImage().convertToFormat(QtGui.QImage.Format_RGBX8888)
    pixels = np.frombuffer(image.constBits().asstring(image.byteCount()), np.uint8)
    return pixels.reshape(image.height(), image.width(), 4)[..., :3]


def with_palette(pixels):
    """A third of the size of RGB. The greys get entries of their own, so that the images take on no tint."""
    coloured = np.ptp(pixels, axis=2) > 14
    colours = Image.fromarray(pixels[coloured][None]).quantize(192, Image.Quantize.MAXCOVERAGE)
    indices = pixels[..., 1] // 4
    indices[coloured] = 64 + np.asarray(colours)[0]
    picture = Image.fromarray(indices)
    picture.putpalette([*np.linspace(0, 255, 64).astype(int).repeat(3).tolist(), *colours.getpalette()[: 3 * 192]])
    return picture


def main(path):
    host = application.start()
    host.qt_application.setFont(QtGui.QFont("Liberation Sans", 10))
    user = User(host)
    window = user.widget.parent.real
    window.setFixedWidth(PANEL_WIDTH)
    user.click("sample")
    user.click_row("L1")
    user.click("confirm")
    user.click_row("L4-L5")
    for _ in range(5):  # each level of layouts answers in its own turn
        window.resize(PANEL_WIDTH, window.heightForWidth(PANEL_WIDTH))
        user.settle()
    pictures = [grab(window)]
    reading = user.panel.reading
    for logic, level in zip(host.slice_logics, ("L4-L5", None, "L4-L5"), strict=True):  # T1 is shown whole
        logic.ResizeSliceNode(VIEW_WIDTH, len(pictures[0]))
        reading.record["selected"] = level
        reading.show()
        view = SliceView(logic)
        pictures.append(view.picture())
        view.close()
    path.parent.mkdir(parents=True, exist_ok=True)
    with_palette(np.hstack(pictures)).save(path, optimize=True)
    user.close()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "images" / "panel.png")
    finally:
        sys.excepthook = sys.__excepthook__
