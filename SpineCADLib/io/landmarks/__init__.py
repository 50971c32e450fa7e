"""Lists of points."""
