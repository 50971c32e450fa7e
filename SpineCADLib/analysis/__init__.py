"""The pipeline: from inputs to findings."""
