"""A derivation as data, and the builders that verify each step as it is added."""
