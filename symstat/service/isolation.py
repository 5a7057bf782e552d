"""Isolating a call from the other threads and the settings of the user's program."""

import decimal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

_CALL_LOCK = RLock()


@contextmanager
def isolate_call() -> Iterator[None]:
    """Hold the global lock, and replace the caller's decimal context by the default one.

    SymPy and mpmath change a process-wide precision while they compute, so concurrent calls could
    lower each other's precision.
    """
    with _CALL_LOCK, decimal.localcontext(decimal.Context(28, decimal.ROUND_HALF_EVEN)):
        yield
