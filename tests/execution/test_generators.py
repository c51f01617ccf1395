import random

import numpy as np

from invstore.execution.generators import Generators


def test_a_cell_gets_the_same_draws_whatever_the_cells_before_it_did():
    uses = [
        lambda rng: 0,
        lambda rng: rng.random(),
        lambda rng: rng.spawn(1)[0].random(),
        lambda rng: np.random.normal(),  # noqa: NPY002
        lambda rng: np.random.seed(7),  # noqa: NPY002
        lambda rng: random.gauss(),
    ]
    shared, chance = Generators(), random.Random(0)
    cells = [(chance.randrange(2), chance.choice(uses)) for _ in range(300)]
    found = [use(shared.of(seed, 10)) for seed, use in cells]
    assert found == [use(Generators().of(seed, 10)) for seed, use in cells]
