"""The algebra of matrices of symbolic size."""
