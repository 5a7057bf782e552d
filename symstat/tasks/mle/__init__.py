"""The `mle` task."""
