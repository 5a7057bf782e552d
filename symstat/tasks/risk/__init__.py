"""The `risk` task."""
