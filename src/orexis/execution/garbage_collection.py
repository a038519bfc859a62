"""Settings of the garbage collector for the command and its workers, but not a user's process."""

import atexit
import gc

_ALLOCATION_THRESHOLD = 50_000


def tune_garbage_collector() -> None:
    """Collect less often, and not at exit. Most objects belong to modules, and are never freed."""
    gc.set_threshold(_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)
