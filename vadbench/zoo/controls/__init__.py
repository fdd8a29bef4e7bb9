"""Methods that learn nothing. A method that does not beat them has shown nothing."""
