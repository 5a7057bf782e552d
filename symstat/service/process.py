"""Process-wide settings for the command and for worker processes.

A Python call never applies them to the caller's process.
"""

import atexit
import gc
import os


def configure_process() -> None:
    """Tune the garbage collector and limit NumPy to one thread."""
    # Importing SymPy creates over 100,000 permanent objects. By default the collector traverses
    # them repeatedly, and several more times at exit.
    gc.set_threshold(250_000)
    atexit.register(gc.freeze)
    # The matrices are small, so more BLAS threads would only busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def count_usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return os.process_cpu_count() or 1
