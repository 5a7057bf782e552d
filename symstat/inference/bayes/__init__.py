"""Posteriors, their marginals and their full conditionals."""
