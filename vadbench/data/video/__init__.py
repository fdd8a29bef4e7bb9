"""Clips: video files and folders of frames, with the time of each frame."""
