"""Claims about displayed formulas, and deciding them. Nothing here knows any statistics."""
