"""Choosing frames, batching, the gradient loop and few-shot adaptation."""
