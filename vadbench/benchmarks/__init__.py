"""The harness: datasets, training, scoring, protocols, metrics and run records."""
