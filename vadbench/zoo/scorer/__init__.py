"""Error maps and frame scores."""
