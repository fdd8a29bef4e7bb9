"""Methods that predict or reconstruct frames and score the error, and their parts."""
