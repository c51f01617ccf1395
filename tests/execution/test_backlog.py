import random
from collections import Counter

import pytest

from invstore.execution import estimate
from invstore.execution.backlog import Backlog
from invstore.execution.blocks import Kit, Report
from invstore.seeds import Seeds, spans
from invstore.storage.outcomes import Configuration


def backlog_of(configurations, seeds, sizes=1):
    missing = [
        (Configuration(i, {}, 1 + i % sizes, ""), [(0, seeds.size)]) for i in range(configurations)
    ]
    return Backlog(missing, seeds)


def step(backlog, capacity, idle=1, reached=None):
    """The cells of one block, done by a worker that manages this many seeds."""
    job, block = backlog.take(idle)
    configurations, seeds = block.configurations[:reached], block.seeds[:capacity]
    backlog.settle(job, Report([], len(configurations), seeds.size, capacity))
    return {c.id: seeds for c in configurations}


@pytest.mark.parametrize("seed", range(20))
def test_every_cell_is_handed_out_once_or_was_done_elsewhere(seed):
    rng = random.Random(seed)
    seeds = sorted(rng.sample(range(100), rng.randint(1, 60)))
    backlog, own, others = backlog_of(7, Seeds(seeds), 2), Counter(), set()
    while backlog:
        block = step(backlog, rng.randint(1, 9), rng.randint(0, 30), rng.randint(1, 5))
        cells = {(c, int(s)) for c in block for s in block[c]}
        assert not cells & others
        own.update(cells)
        c, start = rng.randrange(9), rng.randrange(100)
        others |= {(c, s) for s in range(start, start + 9)}
        backlog.exclude({c: [(start, start + 9)]})
    assert set(own.values()) == {1}
    assert {(c, s) for c in range(7) for s in seeds} <= others | own.keys()
    assert backlog.skipped + own.total() == 7 * len(seeds)


@pytest.mark.parametrize("configurations", [1, 9])
def test_two_runs_that_hear_of_each_other_s_commits_seldom_pick_the_same_cells(configurations):
    backlogs, done = [backlog_of(configurations, Seeds(60_000)) for _ in range(2)], 0
    for seed, backlog in enumerate(backlogs):
        backlog._random.seed(seed)
    while any(backlogs):
        commits = [[step(own, 100) for _ in range(6) if own] for own in backlogs]
        for other, blocks in zip(backlogs[::-1], commits, strict=True):
            done += sum(seeds.size for block in blocks for seeds in block.values())
            news = {c: [span for b in blocks if c in b for span in spans(b[c])] for c in range(9)}
            other.exclude({c: found for c, found in news.items() if found})
    assert 1 <= done / (configurations * 60_000) < 1.15


def test_one_seed_of_many_configurations_is_shared_among_idle_workers():
    backlog = backlog_of(12, Seeds(1))
    assert [len(backlog.take(idle)[1].configurations) for idle in (4, 3, 2, 1)] == [3, 3, 3, 3]


def test_an_estimate_adds_known_costs_to_measured_ones(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])

    class Slow:
        batch = 1

        def prepare(self, setting, n):
            def compute(seeds):
                clock[0] += n / 100
                return {"value": seeds}

            return compute

    seconds = estimate.estimate(backlog_of(3, Seeds(1000), 3), Kit(Slow), {0: 7.0}, None)
    assert seconds == pytest.approx(1000 * (7 + 0.02 + 0.03))
