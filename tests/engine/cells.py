"""One configuration, from the keys of a declaration to the engine's arrays."""

import numpy as np

from invstore.declaration.experiment import parse
from invstore.declaration.grid import expand
from invstore.engine.setting import Setting
from invstore.engine.solver import Engine


def plain(**keys):
    declaration = {"prior": "gaussian", "beta": 1, "n": 1, "seeds": 1} | keys
    return expand(parse(declaration)).settings[0].plain


def setting(**keys):
    return Setting.from_plain(plain(**keys))


def compute(*, n, seeds, **keys):
    seeds = np.arange(seeds) if isinstance(seeds, int) else np.array(seeds)
    engine = Engine()
    solve = engine.prepare(plain(**keys), int(n))
    batches = [solve(seeds[i : i + engine.batch]) for i in range(0, seeds.size, engine.batch)]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
