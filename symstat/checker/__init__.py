"""Checking the algebra in a document, line by line."""
