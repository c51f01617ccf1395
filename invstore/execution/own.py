"""The engine that calls a user's own function once for each cell."""

import random
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from invstore.declaration.library import Library
from invstore.errors import InvstoreError
from invstore.execution.blocks import Compute, Values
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
            return _variables(function(np.random.default_rng(key), **_copied(arguments)))

        return compute


def _copied(value: Any) -> Any:
    """So that a function which changes its arguments changes no later cell."""
    if isinstance(value, dict):
        return {key: _copied(entry) for key, entry in value.items()}
    if isinstance(value, list):
        is_flat = {dict, list}.isdisjoint(map(type, value))
        return list(value) if is_flat else list(map(_copied, value))
    return value


def _variables(returned: Any) -> Values:
    if not (isinstance(returned, Mapping) and returned):
        raise InvstoreError(f"the model must return a dict of numbers, not {returned!r:.60}")
    values = {}
    for name, value in returned.items():
        array = np.asarray(value)
        if array.ndim or array.dtype.kind not in "biuf":
            raise InvstoreError(f"the model's {name} must be one real number, not {value!r:.60}")
        values[_name(name)] = array.astype(float).reshape(1)
    return values


@cache
def _name(name: Any) -> str:
    """It also names a folder of the published cube."""
    is_text = isinstance(name, str) and name.isprintable() and len(name) <= 60
    if not (is_text and name[:1].isalnum() and not {*name} & {*"/\\"} and name != "zarr.json"):
        raise InvstoreError(
            f"the model cannot name a variable {name!r:.70}. Use up to 60 characters without "
            "slashes, starting with a letter or a digit"
        )
    return str(name)
