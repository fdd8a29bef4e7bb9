"""What a table holds, and the tables of a comparison."""
