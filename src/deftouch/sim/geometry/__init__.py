"""Collision shapes of assemblies. The held part's tip and the fixture's mouth are their bodies' origins."""
