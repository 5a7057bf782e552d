"""The `fisher` task."""
