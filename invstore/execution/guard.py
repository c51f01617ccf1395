"""Has blocks computed in a child process, and knows which cell is slow, or has ended it."""

import math
import mmap
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import psutil

from invstore.errors import InvstoreError
from invstore.execution import child
from invstore.execution.blocks import Block, Kit, Report
from invstore.execution.lanes import Step
from invstore.storage.outcomes import Failure

SLOW_SECONDS = 3.0  # After so long in one step, the rest of its block is given to others.
_POLL_SECONDS = 0.05

# One thread, since there is a child for each core. And sets of text have one order in all of them.
_ENVIRONMENT = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS")}
_ENVIRONMENT |= {"PYTHONHASHSEED": "6640"}
# Otherwise glibc hands each block's arrays back to the system, and the next waits on page faults.
_ENVIRONMENT |= {"MALLOC_TRIM_THRESHOLD_": str(2**27), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
# Ctrl-C is for the driver, which ends its children.
_APART: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class Guard:
    """Its child serves one block after another, and is replaced when one of them ends it."""

    def __init__(self, kit: Kit) -> None:
        # Without what would make the child import the engine for nothing.
        self._kit, self._timeout = cloudpickle.dumps(kit._replace(versions=dict)), kit.timeout
        self._child: _Child | None = None
        self._turn, self._closing = threading.Lock(), threading.Event()

    def close(self) -> None:
        """From any thread. A block that is under way then ends with an error."""
        self._closing.set()
        with self._turn:
            self._dismiss()

    def work(self, block: Block, tell: Callable[[Step], None]) -> Report:
        """It tells of a step that is slow, and then reports on that step alone."""
        with self._turn:
            self._require_open()
            own = self._child = self._child or _Child(self._kit)
            own.send(block)
            seen, since, slow = 0, time.monotonic(), None
            while not (report := own.reply()):
                self._require_open()
                status = own.process.poll()
                count, *places, is_preparing = child.STEP.unpack_from(own.board)
                if count != seen or not count:
                    seen, since = count, time.monotonic()
                step, elapsed = Step(*places), time.monotonic() - since
                if status is not None or elapsed > (self._timeout or math.inf):
                    return self._ended(block, step if count else None, is_preparing, status)
                if elapsed > SLOW_SECONDS and not slow:
                    child.SLOW.pack_into(own.board, child.STEP.size, count)
                    tell(slow := step)
            return report

    def _ended(
        self, block: Block, step: Step | None, is_preparing: bool, status: int | None
    ) -> Report:
        stack = self._dismiss()
        if status is None:
            reason = f"the cell took more than {self._timeout:g} s"
        else:
            reason = f"the cell killed its worker ({_cause(status)})"
        if not step:
            raise InvstoreError(
                f"a worker has ended outside any cell ({_cause(status or 0)}). {stack}"
            )
        seeds = block.seeds[step.first :][: step.seeds]
        if seeds.size > 1 and not is_preparing:  # They are tried again one by one.
            return Report([], 1, 0, seeds.size, step, crashed=True)
        failed = Failure(block.configurations[step.lane].id, seeds, reason, stack or reason)
        return Report([failed], 1, seeds.size, 1, step, crashed=True)

    def _require_open(self) -> None:
        if self._closing.is_set():
            raise InvstoreError("the run has ended.")

    def _dismiss(self) -> str:
        own, self._child = self._child, None
        return own.end() if own else ""


class _Child:
    def __init__(self, kit: bytes) -> None:
        self._folder = TemporaryDirectory(prefix="invstore-", ignore_cleanup_errors=True)
        board, self._stack = (Path(self._folder.name, name) for name in ("board", "stack"))
        self._stack.touch()
        board.write_bytes(bytes(child.STEP.size + child.SLOW.size))
        with board.open("r+b") as file:
            self.board = mmap.mmap(file.fileno(), 0)
        self.process = psutil.Popen(
            [sys.executable, "-P", "-m", child.__name__, str(board), str(self._stack)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ENVIRONMENT | os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            **_APART,
        )
        self._replies: SimpleQueue[Report] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(kit)

    def send(self, message: object) -> None:
        with suppress(OSError):  # It has ended, as its status will say.
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()

    def reply(self) -> Report | None:
        try:
            return self._replies.get(timeout=_POLL_SECONDS)
        except Empty:
            return None

    def end(self) -> str:
        """With all that its cells have started. Returns the traceback of a crash, if any."""
        family = []
        with suppress(psutil.Error):
            family = [self.process, *self.process.children(recursive=True)]
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()
        self.board.close()
        with self._folder:
            return self._stack.read_text("utf-8", "replace")

    def _listen(self) -> None:
        with self.process.stdout as pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(pipe))


def _cause(status: int) -> str:
    if status < 0:
        return f"signal {-status}, {signal.strsignal(-status)}"
    return f"status {status:#x}" if status > 255 else f"status {status}"  # As Windows lists them.
