"""Events in a user's own video, and a detector for live frames."""
