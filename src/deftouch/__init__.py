"""Teach a robot arm to work by feel."""
