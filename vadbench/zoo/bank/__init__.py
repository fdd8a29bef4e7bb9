"""Banks: what a feature-bank method remembers of normal footage."""
