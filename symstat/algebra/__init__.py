"""SymPy algebra over symbols whose domains are stored in a `Scope`."""
