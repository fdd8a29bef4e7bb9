"""Protocols, evaluators, runs and their records, sweeps, the regression check and speed."""
