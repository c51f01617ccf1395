"""Makes files and folders survive a loss of power, as far as each system allows."""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path


def sync(*paths: Path) -> None:
    for path in paths:
        if not path.is_dir():
            _flush(path, os.O_RDWR)  # Windows flushes only what is open for writing.
            continue
        try:
            _flush(path, os.O_RDONLY)
        except OSError as error:
            # Windows opens no folder, and no system one that may only be passed through. Some
            # network disks flush none.
            if error.errno not in (errno.EACCES, errno.EINVAL):
                raise


def _flush(path: Path, mode: int) -> None:
    # Opened as text, a file on Windows loses its last byte if that is Ctrl+Z.
    descriptor = os.open(path, mode | getattr(os, "O_BINARY", 0))
    try:
        if sys.platform == "darwin":
            import fcntl

            # There fsync stops at the disk's cache. It remains for the disks that lack this call.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
