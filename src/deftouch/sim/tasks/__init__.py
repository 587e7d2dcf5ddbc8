"""Tasks: scenes, their randomisation and their success criteria."""
