"""Cohorts and labels."""
