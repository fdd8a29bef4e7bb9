"""Timing the harness beside the loop that papers' scripts use."""
