"""The `mom` task."""
