"""The table model, and the tables that are built on it."""
