"""Declarations of the named distributions, and their combinators."""
