"""Datasets whose true means and slopes are known, and stored ones."""

import json
import tempfile
from functools import cache

import dask
import numpy as np
import xarray as xr

from invstore import Store

SIZES = [10**power for power in range(4, 13)]
HOSTILE = ["<b>", "=1+1", "a_b%", "$x$", "_hidden", r"$\frac$"]


def theory(predicted, minimax=None, log_power=0.0, base="n"):
    rate = {"predicted": predicted, "minimax": minimax, "log_power": log_power, "base": base}
    return json.dumps({"radius error": rate | {"claim": "exact", "source": "a theorem"}})


def cube(exponents=(0.2, 0.3), *, sizes=SIZES, seeds=20, noise=0.0, labels="abcdefghijkl", **rate):
    """The mean `radius` of prior i is beta·n^(−exponents[i]), which is also what theory says."""
    labels = np.array(list(labels)[: len(exponents)], object)
    cells = xr.Dataset(coords={"prior": labels, "beta": [1.0, 2.0], "n": sizes})
    cells = cells.assign_coords(seed=np.arange(seeds), level=0.95)
    mean = cells.beta * cells.n.astype(float) ** -xr.DataArray(list(exponents), dims="prior")
    mean = mean.transpose("prior", "beta", "n").expand_dims(seed=seeds, axis=-1)
    normals = np.random.default_rng(0).standard_normal(mean.shape)
    cells["radius"] = mean.dims, mean.values * np.exp(noise * normals - noise**2 / 2)
    cells["covered"] = mean.dims, (normals < 1) * 1.0
    cells["status"] = mean.dims, np.ones(mean.shape, np.int8)
    texts = [[theory(exponent, max(exponents), **rate)] * 2 for exponent in exponents]
    return cells.assign_coords(theory=(("prior", "beta"), np.array(texts, object)))


def as_query(cells, keep=None):
    """Shaped like the result of a query: the configurations for which `keep` holds, shuffled."""
    flat = cells.stack(configuration=["prior", "beta", "n"], create_index=False)
    flat = flat.transpose("configuration", "seed")
    order = np.random.default_rng(1).permutation(flat.sizes["configuration"])
    flat = flat.isel(configuration=order if keep is None else order[keep(flat).values[order]])
    flat = flat.assign_coords(configuration=np.arange(flat.sizes["configuration"]))
    return flat.chunk(configuration=7, seed=16).assign_coords(flat.coords)


def own(variables, seeds=4, **keys):
    """A user's study, all done. Each variable is a function of the coordinates."""
    texts = {k: np.array(v, object if isinstance(v[0], str) else None) for k, v in keys.items()}
    grid = xr.Dataset(coords=texts | {"seed": np.arange(seeds)})
    grid["status"] = (*keys, "seed"), np.ones([*map(len, keys.values()), seeds], np.int8)
    zero = grid["status"] * 0.0
    attributes = {"name": "own", "revision": 1, "description": "", "provenance": "[]"}
    return grid.assign({name: zero + f(grid) for name, f in variables.items()}).assign_attrs(
        attributes, declaration=json.dumps(dict.fromkeys(keys, 0))
    )


def by_labels(settings):
    """A result over `setting` or `configuration`, on the dimensions of a cube."""
    (dimension,) = settings["prior"].dims
    keys = [key for key in ("prior", "beta", "n") if key in settings.coords]
    settings = settings.drop_vars(dimension, errors="ignore").compute()
    return settings.set_index({dimension: keys}).unstack(dimension).sortby(keys)


def no_computing():
    def refuse(*arguments, **options):
        raise AssertionError("values were computed")

    return dask.config.set(scheduler=refuse)


STUDY = {
    "name": "study",
    "description": "Is a < b?",
    "operator": "volterra",
    "prior": {"kind": "gaussian", "smoothness": [0.5, 1, 2]},
    "beta": [0.5, 1, 2],
    "n": {"from": 1e8, "to": 1e12, "points": 5},
    "seeds": 20,
}


@cache
def _folder():
    return tempfile.TemporaryDirectory()


@cache
def store():
    """Shared by all tests: `study` is finished, `half` is not, and `labels` has hostile ones."""
    made = Store(_folder().name)
    made.run(STUDY, workers=1)
    sizes = [10**6, *(10**power for power in range(8, 14))]
    made.declare(STUDY | {"name": "half", "beta": [1, 2, 3], "n": sizes, "seeds": 30})
    priors = [
        {"kind": "gaussian", "smoothness": i + 1, "label": label} for i, label in enumerate(HOSTILE)
    ]
    hostile = {"name": "labels", "description": "</p><script>alert(1)</script>", "prior": priors}
    made.run(STUDY | hostile | {"beta": 1, "n": [100, 10_000], "seeds": 3}, workers=1)
    return made
