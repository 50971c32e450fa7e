"""Running many cases."""

DEFAULT_TIMEOUT_S = 120.0
"""For one case. It stands here so that `--help` can show it without importing the workers."""
