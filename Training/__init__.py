"""Scripts that rebuild the shipped models and their figures. Not installed."""
