"""Finding, reading, checking and fetching datasets."""
