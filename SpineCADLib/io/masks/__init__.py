"""Segmentations and label maps."""
