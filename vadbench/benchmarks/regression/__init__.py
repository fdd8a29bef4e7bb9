"""The AUC regression check."""
