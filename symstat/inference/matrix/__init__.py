"""Inference for models of vectors and matrices."""
