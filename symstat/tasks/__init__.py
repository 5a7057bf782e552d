"""One file for each public task, which reads like the derivation that it writes."""
