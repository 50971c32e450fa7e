"""The two published studies, run on a cohort: features, evaluation and training."""
