"""Fitting a method, streaming clips through it, and storing and exporting it."""
