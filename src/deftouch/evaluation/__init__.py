"""Trials, scores and intervals."""
