"""The derivations about vectors and matrices of symbolic size."""
