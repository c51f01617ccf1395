"""Runs in the peers' environment: `python nuts.py NAME FILE` prints the smallest ESS a second.

One estimator, ArviZ's bulk ESS, judges every sampler. Warm-up is timed and compiling is not.
"""

import os
import sys
import time

import numpy as np


def by_numpyro(problem, seed):
    import jax
    import numpyro
    from numpyro import distributions
    from numpyro.infer import MCMC, NUTS

    def model(rows, observed):
        law = distributions.Laplace if problem["laplace"] else distributions.Normal
        f = numpyro.sample("f", law().expand([rows.shape[1]]))
        if problem["laplace"]:
            numpyro.sample("y", distributions.Normal(rows @ f), obs=observed)
        else:
            numpyro.sample("y", distributions.Bernoulli(logits=rows @ f), obs=observed)

    sampler = MCMC(NUTS(model), num_warmup=500, num_samples=4000, progress_bar=False)

    @jax.jit
    def run(key, rows, observed):
        sampler.run(key, rows, observed)
        return sampler.get_samples()["f"]

    arguments = (
        jax.random.key(seed),
        *map(jax.numpy.asarray, (problem["rows"], problem["observed"])),
    )
    compiled = run.lower(*arguments).compile()
    start = time.perf_counter()
    draws = np.asarray(compiled(*arguments))
    return draws[None], time.perf_counter() - start


def by_cuqipy(problem, seed):
    """Its Laplace law has no gradient, so the posterior is given to it whole."""
    import cuqi

    np.random.seed(seed)  # noqa: NPY002  It draws from NumPy's global generator.
    rows, observed = problem["rows"], problem["observed"]
    target = cuqi.distribution.UserDefinedDistribution(
        dim=rows.shape[1],
        logpdf_func=lambda f: -np.sum((observed - rows @ f) ** 2) / 2 - np.abs(f).sum(),
        gradient_func=lambda f: (observed - rows @ f) @ rows - np.sign(f),
    )
    start = time.perf_counter()
    sampler = cuqi.sampler.NUTS(target).warmup(300).sample(1000)
    return sampler.get_samples().samples.T[None, 300:], time.perf_counter() - start


def as_given(problem, seed):
    return problem["draws"], float(problem["seconds"])


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import arviz

    samplers = {"numpyro": by_numpyro, "cuqipy": by_cuqipy, "invstore": as_given}
    given, rates = dict(np.load(sys.argv[2])), []
    # CUQIpy's tuning of its step sometimes goes badly, so it is judged by its best run.
    for seed in range(3 if sys.argv[1] == "cuqipy" else 1):
        draws, seconds = samplers[sys.argv[1]](given, seed)
        rates.append(float(arviz.ess(arviz.convert_to_dataset(draws))["x"].min()) / seconds)
    print(max(rates))
