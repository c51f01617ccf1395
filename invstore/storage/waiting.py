"""Waits for a lock, a server or a disk: not in silence, not for ever, and not past Ctrl-C."""

import logging
import sys
import time
from collections.abc import Callable

from invstore.errors import InvstoreError, OutageError
from invstore.interrupts import checkpoint

SECONDS = 600.0
QUIET_SECONDS = 2.0  # A wait this short is ordinary, and is not mentioned.

_log = logging.getLogger("invstore")


class GaveUpError(InvstoreError):
    """A wait has reached its limit."""


def patiently[T](attempt: Callable[[], T], passing: type[OutageError] = OutageError) -> T:
    """Repeats the attempt while it raises this error. It must be safe to repeat."""
    # What is saved on the way out, after Ctrl-C or a wait in vain, must not start a long wait.
    ending = sys.exception()
    ending = ending if isinstance(ending, KeyboardInterrupt | GaveUpError) else None
    first, is_told = None, False
    while True:
        try:
            result = attempt()
            break
        except passing as error:
            cause = str(error)
        first = first or time.monotonic()
        waited = time.monotonic() - first
        if ending and waited >= QUIET_SECONDS:
            raise ending
        if waited >= SECONDS:
            raise GaveUpError(f"{cause} Gave up after {SECONDS / 60:g} minutes.")
        if waited >= QUIET_SECONDS and not is_told:
            _log.warning("%s Waiting for up to %g minutes.", cause, SECONDS / 60)
            is_told = True
        checkpoint()
        time.sleep(min(0.01 + waited / 10, 1))
    if is_told:
        _log.warning("The wait is over. Going on.")
    return result
