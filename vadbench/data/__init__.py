"""Footage, labels and score files, and the cache of what is made from them."""
