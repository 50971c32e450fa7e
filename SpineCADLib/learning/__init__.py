"""Classifiers, feature selection, validation and model files."""
