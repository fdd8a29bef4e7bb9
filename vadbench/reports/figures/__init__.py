"""What a figure holds, and the figures of a comparison or a run."""
