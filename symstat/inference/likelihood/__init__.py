"""Likelihoods, their statistics and their maxima."""
