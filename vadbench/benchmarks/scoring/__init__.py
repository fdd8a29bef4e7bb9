"""Running a trained method over clips."""
