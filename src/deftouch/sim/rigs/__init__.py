"""Rigs: the simulated robots on which tasks are trained and judged."""
