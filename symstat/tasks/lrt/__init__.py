"""The `lrt` task."""
