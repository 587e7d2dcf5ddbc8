"""Training and export: the only package that uses torch."""

import os

# Torch reads it on loading. By default idle threads spin so long that, beside other programs, they starve a busy one.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
