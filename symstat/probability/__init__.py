"""Distributions and expectations: values with their conditions and the rules that were applied."""
