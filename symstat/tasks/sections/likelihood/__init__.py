"""The sections on a likelihood and its maximum."""
