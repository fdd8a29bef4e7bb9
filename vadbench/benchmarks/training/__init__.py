"""Fitting a method to normal footage."""
