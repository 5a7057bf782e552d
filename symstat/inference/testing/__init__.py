"""Null hypotheses and test statistics."""
