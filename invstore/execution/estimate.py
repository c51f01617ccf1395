"""How long a backlog would take, measured on a sample of it."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING

from invstore.execution.backlog import Backlog, Job
from invstore.execution.blocks import Block, Kit, Report
from invstore.execution.pools import Pool, pool_of
from invstore.storage.outcomes import Result

if TYPE_CHECKING:
    from distributed import Client

SAMPLE_SECONDS = 3.0
_PROBE_SECONDS = 0.1


def estimate(
    backlog: Backlog, kit: Kit, known: Mapping[int, float], client: Client | None
) -> float:
    """The seconds on one core. `known` has those of a cell, for configurations computed before.

    Other jobs are tried briefly while time lasts. One that is left over is taken to cost what
    those with the nearest n do, since n decides the cost more than anything else.
    """
    total, by_size = 0.0, defaultdict[int, list[Job]](list)
    for job in backlog.jobs:
        if all(c.id in known for c in job.configurations):
            total += (job.last - job.first) * sum(known[c.id] for c in job.configurations)
        else:
            by_size[job.configurations[0].n].append(job)
    if not by_size:
        return total
    rounds = zip_longest(*(by_size[n] for n in _spread(sorted(by_size))))
    waiting = [job for jobs in rounds for job in jobs if job][::-1]
    costs: dict[int, list[float]] = defaultdict(list)
    with pool_of(kit, client, 1) as pool:
        started = time.monotonic()
        while waiting and (not costs or time.monotonic() - started < SAMPLE_SECONDS):
            job = waiting.pop()
            cost = _cost(pool, job, backlog.block(job, _PROBE_SECONDS))
            costs[job.configurations[0].n].append(cost)
            total += cost * job.cells
    means = {n: statistics.fmean(measured) for n, measured in costs.items()}
    nearest = {n: min(means, key=lambda m: abs(math.log(m / n))) for n in by_size}
    return total + sum(job.cells * means[nearest[job.configurations[0].n]] for job in waiting)


def _spread(sizes: list[int]) -> list[int]:
    """The largest first, then ever finer steps down, so that any start covers the whole range."""
    places = sorted(range(len(sizes)), key=lambda i: -(i & -i) if i else -math.inf)
    return [sizes[-1 - i] for i in places]


def _cost(pool: Pool, job: Job, block: Block) -> float:
    """The seconds for a cell."""
    while True:
        if not pool.busy:
            pool.submit(job, block)
        job, report = pool.collect() or (job, None)
        if isinstance(report, Report):
            seconds = sum(o.seconds for o in report.outcomes if isinstance(o, Result))
            return seconds / max(1, report.configurations * report.seeds)
