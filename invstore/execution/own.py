"""The engine that calls a user's own function once for each cell."""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np

from invstore.declaration.library import Library
from invstore.execution.blocks import Compute
from invstore.execution.returns import Values, variables
from invstore.seeds import Ints


class OwnEngine:
    batch = 1

    def __init__(self, library: Library) -> None:
        self._library = library

    def prepare(self, setting: Mapping[str, Any], n: int) -> Compute:
        function, given = self._library.load(setting["model"]["code"]), setting["arguments"]
        arguments = {**given, "beta": float(given["beta"]), "n": n}

        def compute(seeds: Ints) -> Values:
            # Keyed by n and the seed alone, so that priors are compared on the same data.
            key = np.random.SeedSequence(seeds.item(), spawn_key=(n,))
            # A function that draws from the global generators then gives the same cell each time.
            words = key.generate_state(4)
            np.random.seed(words[:2])  # noqa: NPY002
            random.seed(words.tobytes())
            return variables(function(np.random.default_rng(key), **_copied(arguments)))

        return compute


def _copied(value: Any) -> Any:
    """So that a function which changes its arguments changes no later cell."""
    if isinstance(value, dict):
        return {key: _copied(entry) for key, entry in value.items()}
    if isinstance(value, list):
        is_flat = {dict, list}.isdisjoint(map(type, value))
        return list(value) if is_flat else list(map(_copied, value))
    return value
