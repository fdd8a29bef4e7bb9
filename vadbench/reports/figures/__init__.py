"""The figure model, the figures that are built on it, and their files."""
