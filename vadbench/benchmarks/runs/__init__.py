"""Training and scoring a method, and the run folder that holds the outcome."""
