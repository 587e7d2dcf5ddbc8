"""Force signal processing."""
