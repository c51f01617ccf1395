"""Computes a block where a crash harms no worker, and finds the very cells that crash."""

import math
import time

from invstore.execution.blocks import Block, Kit, Report
from invstore.execution.child import Child
from invstore.storage.outcomes import Failure, Outcome

_BLOCKS = 15  # One lasts as long as this many others, to pay for its process.


def isolated(kit: Kit, block: Block) -> Report:
    """As many of the seeds as fit in the time, in steps that double."""
    outcomes, crashes = list[Outcome](), list[Failure]()
    with Child(kit) as child:
        started, budget, done = time.monotonic(), _BLOCKS * block.seconds, 0
        while done < block.seeds.size and time.monotonic() - started < budget / 2:
            seeds = block.seeds[done : 2 * done + 1]
            outcomes += _all(child, Block(block.configurations, seeds, math.inf), crashes)
            done += seeds.size
    capacity = max(1, int(done * budget / (time.monotonic() - started)))
    return Report(outcomes + crashes, len(block.configurations), done, capacity, bool(crashes))


def _all(child: Child, block: Block, crashes: list[Failure]) -> list[Outcome]:
    """Halves a block that crashes, down to single cells."""
    configurations, seeds, _ = block
    report = child.work(block)
    if isinstance(report, Report):
        rest = block._replace(seeds=seeds[report.seeds :])
        return report.outcomes + (_all(child, rest, crashes) if rest.seeds.size else [])
    if half := seeds.size // 2:
        parts = [block._replace(seeds=part) for part in (seeds[:half], seeds[half:])]
    elif half := len(configurations) // 2:
        halves = configurations[:half], configurations[half:]
        parts = [block._replace(configurations=part) for part in halves]
    else:
        crashes.append(Failure(configurations[0].id, seeds, *report))
        return []
    return [outcome for part in parts for outcome in _all(child, part, crashes)]
