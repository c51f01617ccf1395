"""Merging 10⁷ cells under SIGKILL, and how a merge's time grows with its size."""

import multiprocessing
import random
import shutil
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import trivial
from benchmarks.measuring import Figure, seconds
from invstore import Store

KILLS = 20

_CONTEXT = multiprocessing.get_context("forkserver")


def merge(target: Path, source: Path) -> None:
    Store(target).merge(source, quiet=True)


def stores(folder: str, priors: int, betas: int, seeds: int) -> tuple[Path, Path]:
    """A laptop with a tenth of the seeds, which a merge must compare, and a cluster with all."""
    laptop, cluster = Path(folder, "laptop"), Path(folder, "cluster")
    for path, count in (laptop, seeds // 10), (cluster, seeds):
        trivial.run(path, trivial.study(priors, betas, count))
        shutil.rmtree(path / "results" / "study")
    return laptop, cluster


def merge_seconds(priors: int, betas: int, seeds: int) -> tuple[float, float]:
    """With its memory."""
    with tempfile.TemporaryDirectory() as folder:
        return trivial.alone(timed, *stores(folder, priors, betas, seeds))


def timed(target: Path, source: Path) -> float:
    return seconds(lambda: merge(target, source))


def kills_until_whole(target: Path, source: Path, longest: float) -> int:
    """Kills merges at random moments, until one ends by itself."""
    kills = 0
    while True:
        process = _CONTEXT.Process(target=merge, args=(target, source))
        process.start()
        process.join(random.uniform(0, longest))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL), "a merge failed"
        if not process.exitcode:
            return kills
        kills += 1


def differences(store: Store, reference: Store) -> int:
    """In cells, in tables and in the checksums."""
    tables: list[Any] = [
        (own.experiments(), own.revisions("study"), own.runs(), own.timings("study"))
        for own in (store, reference)
    ]
    count = sum(not a.equals(b) for a, b in zip(*tables, strict=True))
    found, expected = store.open("study"), reference.open("study")
    count += sum(np.count_nonzero(found[name].values != expected[name].values) for name in expected)
    return int(count) + len(store.verify())


def killing() -> Iterator[Figure]:
    _CONTEXT.set_forkserver_preload(["benchmarks.merging"])
    kills = wrong = 0
    with tempfile.TemporaryDirectory() as folder:
        laptop, cluster = stores(folder, 10, 10, 10**4)
        whole, victim = shutil.copytree(laptop, Path(folder, "whole")), Path(folder, "victim")
        longest = timed(whole, cluster) / 2
        assert Store(whole).open("study").equals(Store(cluster).open("study"))
        while kills < KILLS:
            kills += kills_until_whole(shutil.copytree(laptop, victim), cluster, longest)
            wrong += differences(Store(victim), Store(whole))
            shutil.rmtree(victim)
    yield Figure("SIGKILLs while merging 10⁷ cells", kills, "", at_least=KILLS)
    yield Figure("differences from an uninterrupted merge", wrong, "", at_most=0)


def growth() -> Iterator[Figure]:
    (small, _), (large, memory) = (merge_seconds(10, 10, seeds) for seeds in (10**3, 10**4))
    yield Figure("merging 10⁷ cells", large, "s")
    yield Figure("its memory", memory, "MB", at_most=1000)
    yield Figure("its time, over that for 10⁶", large / small, at_most=12)
    (few, _), (many, memory) = (merge_seconds(priors, 100, 10) for priors in (10, 100))
    yield Figure("merging 10⁵ configurations", many, "s")
    yield Figure("its memory", memory, "MB", at_most=1000)
    yield Figure("its time, over that for 10⁴", many / few, at_most=12)


def measure() -> Iterator[Figure]:
    yield from killing()
    yield from growth()
