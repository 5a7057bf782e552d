"""A derivation as a document. Every format is a template over the same steps."""
