"""Methods: whole models, composed from the other kinds."""
