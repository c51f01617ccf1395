"""Computes a block where a crash harms no worker, and finds the very cells that crash.

A worker has threads and cannot fork safely. So it runs this module as a program, which can.
"""

import faulthandler
import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cloudpickle

from invstore.execution.blocks import Block, Kit, Report, work
from invstore.storage.outcomes import Failure, Outcome

_BLOCKS = 15  # One lasts as long as this many others, to pay for its process.


def isolated(kit: Kit, block: Block) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "report")
        subprocess.run(
            [sys.executable, "-P", "-m", __name__, file],
            input=cloudpickle.dumps((kit, block)),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            check=True,
        )
        report: Report = pickle.loads(file.read_bytes())
    return report


def _prefix(kit: Kit, block: Block) -> Report:
    """As many of the seeds as fit in the time, in steps that double."""
    started, budget, done = time.monotonic(), _BLOCKS * block.seconds, 0
    outcomes, crashes = list[Outcome](), list[Failure]()
    while done < block.seeds.size and time.monotonic() - started < budget / 2:
        seeds = block.seeds[done : 2 * done + 1]
        outcomes += _all(kit, Block(block.configurations, seeds, math.inf), crashes)
        done += seeds.size
    capacity = max(1, int(done * budget / (time.monotonic() - started)))
    return Report(outcomes + crashes, len(block.configurations), done, capacity, bool(crashes))


def _all(kit: Kit, block: Block, crashes: list[Failure]) -> list[Outcome]:
    """Halves a block that crashes, down to single cells."""
    configurations, seeds, _ = block
    report = _forked(kit, block)
    if isinstance(report, Report):
        rest = block._replace(seeds=seeds[report.seeds :])
        return report.outcomes + (_all(kit, rest, crashes) if rest.seeds.size else [])
    if half := seeds.size // 2:
        parts = [block._replace(seeds=part) for part in (seeds[:half], seeds[half:])]
    elif half := len(configurations) // 2:
        halves = configurations[:half], configurations[half:]
        parts = [block._replace(configurations=part) for part in halves]
    else:
        crashes.append(Failure(configurations[0].id, seeds, *report))
        return []
    return [outcome for part in parts for outcome in _all(kit, part, crashes)]


def _forked(kit: Kit, block: Block) -> Report | tuple[str, str]:
    """The report of a child process, or else why it ended and what traceback it left."""
    with tempfile.TemporaryFile() as result, tempfile.TemporaryFile() as stack:
        if not (child := os.fork()):
            try:
                faulthandler.enable(stack)
                pickle.dump(work(kit, block), result)
                result.flush()
                sys.stdout.flush()
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        result.seek(0)
        stack.seek(0)
        if not status and (content := result.read()):
            report: Report = pickle.loads(content)
            return report
        how = f"signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"status {status}"
        reason = f"the cell killed its worker ({how})"
        return reason, stack.read().decode(errors="replace") or reason


if __name__ == "__main__":
    _kit, _block = pickle.load(sys.stdin.buffer)
    Path(sys.argv[1]).write_bytes(pickle.dumps(_prefix(_kit, _block)))
