"""The sampler on one core: against NUTS on the same posterior, and at a small and a large n."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measuring import Figure, engine_seconds, peer_python
from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.arrays import first
from invstore.engine.noise import Noise
from invstore.engine.setting import Setting
from invstore.engine.solver import solve, stream_key

DRAWS = 8192
LAPLACE = {
    "operator": "volterra",
    "prior": {"kind": "series", "coefficients": "laplace", "terms": 256, "basis": "wavelet"},
    "n": 4096,
}
BINARY = {"model": "binary", "prior": {"kind": "series", "terms": 64}, "n": 10**4}


def problem(study: dict[str, Any]) -> dict[str, Any]:
    """The likelihood for the peers, and invstore's draws with the time from data to draws."""
    [record] = expand(parse({"beta": 1, "seeds": 1} | study)).settings
    setting, n = Setting.from_plain(record.plain), study["n"]
    solve(setting, n, 1)  # The imports, and the matrix that the peers are handed.
    start = time.perf_counter()
    data, posterior = solve(setting, n, 0)
    function = posterior.function()
    series = getattr(function, "series", function)
    series.chains.extend(DRAWS)
    found = {"seconds": time.perf_counter() - start, "laplace": data.is_gaussian}
    found["draws"] = series.chains.draws.coefficients.swapaxes(0, 1)
    if not data.is_gaussian:
        rows = series.basis.values(data.x, first(series.terms))
        return found | {"rows": rows, "observed": data.successes}
    # The peers get the data already reduced from n rows to one for each term.
    linear = data.likelihood(series.basis, series.terms)
    [observed] = linear.observe(Noise(stream_key(setting, n), np.arange(1), linear.width))
    return found | {"rows": linear.matrix / linear.noise_sd, "observed": observed / linear.noise_sd}


def ess_a_second(sampler: str, given: dict[str, Any]) -> float:
    python = peer_python("nuts", "cuqipy", "numpyro", "arviz<1")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "problem.npz"), **given)
        command = [python, "-P", Path(__file__).with_name("nuts.py"), sampler, file]
        done = subprocess.run(command, check=True, capture_output=True, text=True)
    return float(done.stdout.split()[-1])


def against(name: str, study: dict[str, Any], bounds: dict[str, float]) -> Iterator[Figure]:
    with threadpool_limits(1):
        rate = partial(ess_a_second, given=problem(study))
    own = rate("invstore")
    yield Figure(f"{name}: smallest ESS a second", own, "")
    for peer, bound in bounds.items():
        yield Figure(f"that over {peer}'s NUTS", own / rate(peer.lower()), at_least=bound)


def sizes() -> Iterator[Figure]:
    for model in ("density", "binary"):
        study = BINARY | {"model": model, "beta": 1, "seeds": 8}
        with threadpool_limits(1):
            _, small, large = (engine_seconds(study | {"n": n})[0] for n in (10**4, 10**4, 10**8))
        yield Figure(f"a {model} cell with 64 terms at n = 10⁴", small / 8, "s")
        yield Figure("the same at n = 10⁸, over that", large / small, at_most=2)


def measure() -> Iterator[Figure]:
    yield from against("Laplace, 256 wavelets, n = 4,096", LAPLACE, {"CUQIpy": 20, "NumPyro": 2})
    yield from against("binary, 64 terms, n = 10⁴", BINARY, {"NumPyro": 10})
    yield from sizes()
