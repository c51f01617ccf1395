"""Ctrl-C, put off until the driver is at a place where it can stop.

Python raises it between any two instructions. In a finaliser, such as that of a Dask future, it is
then dropped and the run goes on. In the code of a lock it can leave the cluster's thread waiting.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_thread = threading.local()


def checkpoint() -> None:
    """Raises the interrupt that was put off, if one has come."""
    if getattr(_thread, "is_interrupted", False):
        _thread.is_interrupted = False
        raise KeyboardInterrupt


@contextmanager
def deferred() -> Iterator[Callable[[], None]]:
    """Puts the first interrupt off until a `checkpoint`. A second one is raised at once."""

    def note(*_: object) -> None:
        _thread.is_interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    # Only the main thread is interrupted, and a program's own handler is left alone.
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield checkpoint
        return
    signal.signal(signal.SIGINT, note)
    try:
        yield checkpoint
        checkpoint()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _thread.is_interrupted = False
