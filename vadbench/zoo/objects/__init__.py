"""Methods that score the objects in a frame."""
