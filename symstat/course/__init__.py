"""A course's own files: problem sheets, and notes that hold derivations."""
