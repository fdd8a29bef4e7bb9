"""The components: a folder per kind and a file per idea."""
