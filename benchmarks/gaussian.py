"""The flagship grid on one core: against an expert's script, and against its random numbers."""

import itertools
import statistics
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.flagship import DECLARATION, LEVELS, SEEDS, SIZES, expert_seconds
from benchmarks.measuring import Figure, command_seconds, engine_seconds, seconds


def draw_normals() -> None:
    """8 J for each cell, where J is the rank at which prior and noise balance."""
    rng = np.random.default_rng(0)
    for smoothness, _, n in itertools.product(LEVELS, LEVELS, SIZES):
        rng.standard_normal((SEEDS, int(8 * (n / np.pi**2) ** (1 / (2 * smoothness + 3))) + 1))


def measure() -> Iterator[Figure]:
    with threadpool_limits(1):
        expert = expert_seconds()
        engine = statistics.median(engine_seconds(DECLARATION)[0] for _ in range(3))
        normals = seconds(draw_normals, 3)
    run = command_seconds("run", "study.json", "--workers", "1", study=DECLARATION, repeats=5)
    yield Figure("the expert's script, scaled up from 10 seeds", expert, "s")
    yield Figure("invstore run --workers 1, whole process", run, "s")
    yield Figure("its speed over the script's", expert / run, at_least=500)
    yield Figure("the engine alone", engine, "s")
    yield Figure("its time over that of 8 J normals a cell", engine / normals, at_most=3)
