"""From raw scores and labels to metrics."""
