"""Parsing of model text into a `Model`, and validation of data against it."""
