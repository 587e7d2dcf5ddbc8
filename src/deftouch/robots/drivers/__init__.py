"""One module for each maker. None has been tried on hardware."""
