"""The sections that derive expectations."""
