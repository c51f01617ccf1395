"""The process in which a user's code runs. It takes blocks on stdin, and reports on stdout.

It shows each step on a board, a small file that its guard has mapped too. So the guard knows which
cell is slow, or has crashed, even while that cell holds the interpreter.
"""

import faulthandler
import mmap
import os
import pickle
import struct
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from invstore.execution.blocks import Block, Kit, work
from invstore.execution.lanes import Watch
from invstore.execution.usage import Recorder

# The child's part: a count of steps, or 0 between them, its places, and whether it prepares.
STEP = struct.Struct("5q")
# The guard's: the count of the step that it has found slow.
SLOW = struct.Struct("q")

_WARNINGS, _LETTERS = 10, 500  # Of a cell, and of each.


class _Board(Watch):
    def __init__(self, file: IO[bytes]) -> None:
        self._board, self._count, self._first = mmap.mmap(file.fileno(), 0), 0, 0
        self._heard: dict[str, None] = {}
        # After the usual filters and those that the user's code adds, so that they still hold.
        warnings.simplefilter("always", append=True)
        warnings.showwarning = self._hear

    def begin(self, lane: int, first: int, seeds: int, is_preparing: bool = False) -> None:
        self._first = self._count = self._count + 1
        STEP.pack_into(self._board, 0, self._count, lane, first, seeds, is_preparing)

    def again(self) -> None:
        self._count += 1
        SLOW.pack_into(self._board, 0, self._count)

    def end(self) -> bool:
        SLOW.pack_into(self._board, 0, 0)
        return bool(SLOW.unpack_from(self._board, STEP.size)[0] >= self._first)

    def warnings(self) -> str:
        if not self._heard:
            return ""
        heard, self._heard = self._heard, {}
        return "".join(f"{line}\n" for line in heard)

    def _hear(self, message: object, category: type, *_: object, **__: object) -> None:
        if len(self._heard) < _WARNINGS:
            self._heard[" ".join(f"{category.__name__}: {message}".split())[:_LETTERS]] = None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for entry in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from _texts(entry)


def _listen(pipe: IO[bytes], blocks: SimpleQueue[Block]) -> None:
    """The pipe ends with the guard's process, and so does this one."""
    try:
        while True:
            blocks.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _serve(requests: IO[bytes], replies: IO[bytes], file: IO[bytes]) -> None:
    kit: Kit = pickle.loads(pickle.load(requests))
    blocks: SimpleQueue[Block] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, blocks), daemon=True).start()
    shipped = (
        module.path for code in kit.library.code.values() for module in code.modules.values()
    )
    recorder = Recorder(shipped, kit.library.root) if kit.library.code else None
    board = _Board(file)
    for digest in kit.library.code:  # Outside any cell's time. If it fails, each cell will say why.
        with suppress(Exception, SystemExit):
            if isinstance(loaded := kit.library.load(digest), os.PathLike) and recorder:
                recorder.name([os.fspath(loaded)])
    while True:
        block = blocks.get()
        if recorder:
            recorder.name(_texts([dict(own.setting) for own in block.configurations]))
        report = work(kit, block, board)
        sys.stdout.flush()
        pickle.dump(report._replace(usage=recorder.news() if recorder else None), replies)
        replies.flush()


if __name__ == "__main__":
    with (
        os.fdopen(os.dup(0), "rb") as _requests,
        os.fdopen(os.dup(1), "wb") as _replies,
        open(sys.argv[1], "r+b") as _file,  # noqa: PTH123
        open(sys.argv[2], "w") as _stack,  # noqa: PTH123
    ):
        # The user's code reads nothing, and what it prints goes to stderr.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        faulthandler.enable(_stack)
        try:
            _serve(_requests, _replies, _file)
        except BaseException:
            traceback.print_exc(file=_stack)
            _stack.flush()
            os._exit(1)
