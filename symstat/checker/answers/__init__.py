"""The parts of `--answer`: parsing an answer, and searching the model for a counterexample."""
