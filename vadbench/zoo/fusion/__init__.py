"""Ways to join appearance features and a memory's read."""
