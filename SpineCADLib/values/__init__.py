"""The small immutable values that the steps of the pipeline pass along."""
