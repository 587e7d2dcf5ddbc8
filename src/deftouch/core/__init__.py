"""Poses, wrenches, episodes and the protocols through which the other packages meet."""
