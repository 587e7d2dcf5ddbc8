"""A person steers the arm from a browser page."""
