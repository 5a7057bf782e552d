"""The sections of Bayesian derivations."""
