"""The engine that calls a user's own function once for each cell."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from invstore.declaration.library import Library
from invstore.declaration.records import FUNCTION, WHOLE
from invstore.execution.generators import Generators
from invstore.execution.lanes import Compute
from invstore.execution.returns import Values, variables
from invstore.seeds import Ints


class OwnEngine:
    batch = 1

    def __init__(self, library: Library) -> None:
        self._library, self._generators = library, Generators()

    def prepare(self, setting: Mapping[str, Any], n: int) -> Compute:
        function, given = self._library.load(setting["model"]["code"]), setting["arguments"]
        arguments = {key: self._argument(key, value) for key, value in given.items()}
        arguments |= {"n": n} if n else {}
        if type(beta := given.get("beta")) is int:
            arguments["beta"] = float(beta)
        is_mutable = not {dict, list, np.ndarray}.isdisjoint(map(type, arguments.values()))

        def compute(seeds: Ints) -> Values:
            rng = self._generators.of(seeds.item(), arguments.get("n"))
            return variables(function(rng, **_copied(arguments) if is_mutable else arguments))

        return compute

    def _argument(self, key: str, value: Any) -> Any:
        """With the functions and the whole arrays that its tables stand for."""
        if isinstance(value, list) and not {dict, list}.isdisjoint(map(type, value)):
            return [self._argument("", entry) for entry in value]
        if not isinstance(value, dict):
            return value
        if FUNCTION in value and value.get("code") in self._library.code:
            return self._library.load(value["code"])
        if value.keys() == {WHOLE} and key != "prior":
            return np.array(value[WHOLE])
        return {name: v if name == WHOLE else self._argument("", v) for name, v in value.items()}


def _copied(value: Any) -> Any:
    """So that a function which changes its arguments changes no later cell."""
    if isinstance(value, dict):
        return {key: _copied(entry) for key, entry in value.items()}
    if isinstance(value, list):
        is_flat = {dict, list}.isdisjoint(map(type, value))
        return list(value) if is_flat else list(map(_copied, value))
    return value.copy() if type(value) is np.ndarray else value
