"""Datasets, their labels, and the frames of their clips."""
