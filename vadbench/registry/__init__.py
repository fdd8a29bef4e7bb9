"""The kinds of component, their interfaces, and the recipes that compose them."""
