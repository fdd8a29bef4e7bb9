"""Memories of normal features."""
