"""The components: a folder for each family of methods, and what the families share."""
