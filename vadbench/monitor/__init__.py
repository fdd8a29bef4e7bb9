"""Thresholds, events and timelines for a camera of your own."""
