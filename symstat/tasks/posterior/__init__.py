"""The `posterior` task."""
