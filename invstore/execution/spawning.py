"""The main module of the processes that a run starts.

`multiprocessing` would have them run the user's script, which may lack a main guard.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def as_main() -> Iterator[None]:
    """Processes that are started meanwhile run this module first."""
    main = sys.modules["__main__"]
    original = getattr(main, "__spec__", None)
    main.__spec__ = __spec__
    try:
        yield
    finally:
        main.__spec__ = original


if __name__ == "__mp_main__":
    # Ctrl-C reaches every process of the terminal, and is for the driver to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
