"""Training and export: the only package that uses torch."""
