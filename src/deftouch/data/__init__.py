"""Files and datasets, in and out."""
