"""Methods that compare measurements on a grid of cells with a bank of normal ones."""
