"""A trained method outside PyTorch."""
