"""Slicer's MRML nodes to and from the library's values. Nothing here needs Qt."""

from pathlib import Path

HOME = Path(__file__).resolve().parents[2]
"""The folder that holds SpineCADLib and Resources, in a checkout and in an installed extension alike."""
