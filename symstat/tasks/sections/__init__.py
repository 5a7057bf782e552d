"""The sections that several tasks share."""
