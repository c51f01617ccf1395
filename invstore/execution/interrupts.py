"""Ctrl-C, put off until the driver is at a place where it can stop.

Python raises it between any two instructions. In a finaliser, such as that of a Dask future, it is
then dropped and the run goes on. In the code of a lock it can leave the cluster's thread waiting.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferred() -> Iterator[Callable[[], None]]:
    """A function that raises the interrupt, if one has come. A second one is raised at once."""
    pending = False

    def note(*_: object) -> None:
        nonlocal pending
        pending = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def deliver() -> None:
        if pending:
            raise KeyboardInterrupt

    # Only the main thread is interrupted, and a program's own handler is left alone.
    is_main = threading.current_thread() is threading.main_thread()
    if not (is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield deliver
        return
    signal.signal(signal.SIGINT, note)
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    deliver()
