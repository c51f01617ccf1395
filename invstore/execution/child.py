"""A process that computes blocks for a worker, and crashes in its place."""

import faulthandler
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import cloudpickle

from invstore.execution.blocks import Block, Kit, Report, work

# A worker has threads and cannot fork. A server can, and saves each child its imports.
_CONTEXT: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


class Crash(NamedTuple):
    reason: str
    traceback: str


class Child:
    """It serves one block after another, and is replaced when one of them ends it."""

    def __init__(self, kit: Kit) -> None:
        self._kit = cloudpickle.dumps(kit)
        self._folder = TemporaryDirectory(ignore_cleanup_errors=True)
        self._stack = Path(self._folder.name, "stack")
        multiprocessing.set_forkserver_preload([__name__, kit.versions.__module__])

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._folder.cleanup()

    def work(self, block: Block) -> Report | Crash:
        if self._pipe.closed:
            self._start()
        with suppress(EOFError, OSError):
            self._pipe.send(block)
            # The pipe outlives the child if a cell has started processes of its own.
            while self._process.is_alive():
                if self._pipe.poll(0.1):
                    report: Report = self._pipe.recv()
                    return report
        self._stop()
        reason = f"the cell killed its worker ({_cause(self._process.exitcode)})"
        return Crash(reason, self._stack.read_text("utf-8", "replace") or reason)

    def _start(self) -> None:
        _allow_children()
        self._pipe, theirs = _CONTEXT.Pipe()
        arguments = self._kit, theirs, self._stack
        self._process = _CONTEXT.Process(target=_serve, args=arguments, daemon=True)
        with theirs:
            self._process.start()
        self._pipe.recv()  # If it cannot even start, no cell is to blame.

    def _stop(self) -> None:
        self._pipe.close()
        self._process.join(timeout=5)
        self._process.kill()
        self._process.join()


def _serve(content: bytes, pipe: Any, stack: Path) -> None:
    _allow_children()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    kit = pickle.loads(content)
    with stack.open("w") as file, suppress(EOFError, BrokenPipeError):
        faulthandler.enable(file)
        pipe.send("ready")
        while True:
            pipe.send(work(kit, pipe.recv()))


def _allow_children() -> None:
    """A daemon may have none, lest they outlive it. Dask's workers are daemons."""
    multiprocessing.current_process().daemon = False


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _cause(status: int) -> str:
    if status < 0:
        return f"signal {-status}, {signal.strsignal(-status)}"
    return f"status {status:#x}" if status > 255 else f"status {status}"  # As Windows lists them.
