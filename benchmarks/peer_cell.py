"""One Gaussian cell, at n = 4,096, against the fastest of CUQIpy's routes to the same radius."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measuring import Figure, engine_seconds, peer_python
from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.solver import Engine

STUDY = {"operator": "volterra", "prior": "gaussian", "beta": 1, "n": 4096, "seeds": 2000}


def measure() -> Iterator[Figure]:
    python = peer_python("nuts", "cuqipy", "numpyro", "arviz<1")
    command = [python, "-P", Path(__file__).with_name("cuqi_cell.py")]
    one_core = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, check=True, capture_output=True, text=True, env=one_core)
    peer, radius, error = json.loads(done.stdout.splitlines()[-1])
    with threadpool_limits(1):
        many = min(engine_seconds(STUDY)[0] for _ in range(5)) / STUDY["seeds"]
        alone = min(engine_seconds(STUDY | {"seeds": 1})[0] for _ in range(5))
    own = Engine().prepare(expand(parse(STUDY)).settings[0].plain, STUDY["n"])(np.arange(2000))
    yield Figure("a Gaussian cell in CUQIpy", peer, "s")
    yield Figure(
        "its radius off ours, in standard errors",
        abs(radius - own["radius"].mean()) / error,
        "",
        at_most=4,
    )
    yield Figure("our speed over it, a cell among 2,000 seeds", peer / many, at_least=2000)
    yield Figure("our speed over it, one cell alone", peer / alone)
