"""Each paper's tables and pictures, from the cells that `reproduce` has run."""
