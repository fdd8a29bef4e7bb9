"""One experiment from start to finish, and the folder that holds it."""
