"""Cues of a feature bank: what is measured at each cell of a frame."""
