"""Corruptions of a network's input."""
