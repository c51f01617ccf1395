"""The driver, with engines whose every result is known."""

import os
import signal
import time
from types import SimpleNamespace

import pytest
from distributed import Client, LocalCluster

from invstore.execution import blocks, driver
from invstore.execution.backlog import Backlog
from invstore.seeds import Seeds
from invstore.storage.outcomes import Configuration, Failure, Result


class Toy:
    batch = 7

    def prepare(self, setting, n):
        if "unprepared" in setting:
            raise ValueError("no such prior")

        def compute(seeds):
            time.sleep(setting.get("seconds", 0))
            if setting.get("bad") in seeds.tolist():
                raise ZeroDivisionError("bad seed")
            return {"value": 1000 * n + seeds, "process": 0 * seeds + os.getpid()}

        return compute


def run(settings, seeds=30, *, client=None, workers=None, advance=lambda _: None, into=None):
    """The outcomes that were committed. Configuration i has n = i // 2, so pairs share noise."""
    outcomes = [] if into is None else into
    missing = [(Configuration(i, s, i // 2, ""), [(0, seeds)]) for i, s in enumerate(settings)]

    ledger = SimpleNamespace(
        commit=lambda held: outcomes.extend(held) or 0, news=dict, note=lambda *_: None
    )
    with driver.Driver(blocks.Kit(Toy), client, workers) as own:
        own.execute(Backlog(missing, Seeds(seeds)), ledger, advance)
    return outcomes


def cells(outcomes):
    return sorted(
        (outcome.configuration, seed, value)
        for outcome in outcomes
        if isinstance(outcome, Result)
        for seed, value in zip(outcome.seeds, outcome.values["value"], strict=True)
    )


def expected(configurations, seeds=30):
    return [(i, s, 1000 * (i // 2) + s) for i in range(configurations) for s in range(seeds)]


def processes(outcomes):
    return {outcome.values["process"][0] for outcome in outcomes}


@pytest.mark.parametrize("block_seconds", [0.3, 1e-9])
def test_every_cell_is_computed_once_however_blocks_are_cut(monkeypatch, block_seconds):
    monkeypatch.setattr(blocks, "SECONDS", block_seconds)
    advances = []
    assert cells(run([{}] * 5, workers=1, advance=advances.append)) == expected(5)
    assert sum(advances) == 150


def test_a_cell_that_raises_fails_alone():
    outcomes = run([{"bad": 9}, {}, {"unprepared": True}], workers=1)
    assert cells(outcomes) == [cell for cell in expected(2) if cell[:2] != (0, 9)]
    failed = {
        (outcome.configuration, seed): outcome.reason
        for outcome in outcomes
        if isinstance(outcome, Failure)
        for seed in outcome.seeds
    }
    unprepared = {(2, seed): "ValueError: no such prior" for seed in range(30)}
    assert failed == {(0, 9): "ZeroDivisionError: bad seed"} | unprepared


def test_an_interrupt_commits_what_has_come_back():
    def interrupt(_):
        raise KeyboardInterrupt

    outcomes = []
    with pytest.raises(KeyboardInterrupt):
        run([{}] * 6, workers=1, advance=interrupt, into=outcomes)
    assert len(cells(outcomes)) == 60


def test_an_interrupt_that_lands_in_a_finaliser_still_stops_a_cluster_run(client):
    class Doomed:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def interrupt_once(cells):
        if cells and not advances:
            advances.append(cells)
            Doomed()

    advances, outcomes = [], []
    with pytest.raises(KeyboardInterrupt):
        run([{}] * 40, client=client, advance=interrupt_once, into=outcomes)
    assert len(cells(outcomes)) == advances[0]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_short_run_starts_no_process():
    assert processes(run([{}] * 6)) == {os.getpid()}


def test_a_long_run_moves_to_a_local_cluster_and_leaves_the_environment_alone(monkeypatch):
    monkeypatch.setattr(driver, "CLUSTER_SECONDS", 0)
    monkeypatch.setattr(driver, "CPU_COUNT", 2)
    environment = dict(os.environ)
    outcomes = run([{}] * 12)
    assert cells(outcomes) == expected(12)
    assert processes(outcomes) > {os.getpid()}
    assert dict(os.environ) == environment


def test_one_configuration_is_shared_among_the_workers_of_a_client(client):
    outcomes = run([{"seconds": 0.05}], client=client)
    assert cells(outcomes) == expected(1)
    assert len(processes(outcomes) - {os.getpid()}) == 2


def test_a_cluster_that_scales_by_its_queue_grows():
    def stop_once_grown(_):
        if len(cluster.workers) == 3:
            raise KeyboardInterrupt

    threads = {"n_workers": 1, "threads_per_worker": 1, "processes": False}
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**threads, **loopback) as cluster:
        adaptive = cluster.adapt(minimum=1, maximum=3, interval="100ms", target_duration="5s")
        with Client(cluster, set_as_default=False) as client, pytest.raises(KeyboardInterrupt):
            run([{"seconds": 0.1}], seeds=2000, client=client, advance=stop_once_grown)
        assert adaptive.target_duration == 5
