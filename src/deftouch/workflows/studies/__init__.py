"""Each paper's experiments, as cells that `reproduce` runs."""
