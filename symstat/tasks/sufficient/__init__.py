"""The `sufficient` task."""
