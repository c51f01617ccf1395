"""Everything about a posterior that is not its law: units, data and, in a study, the truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from invstore.engine.arrays import Floats
from invstore.engine.functions import Hyperposterior, RandomFunction, View
from invstore.inference.units import Chart


class Observations(NamedTuple):
    """At the engine's points, in the user's units. A sample from a density has no y."""

    x: Floats
    y: Floats | None
    label: str = "data"
    counts: Floats | None = None  # How often a sample has each x.


@dataclass(frozen=True, kw_only=True)
class Scene:
    function: Chart  # Of f.
    image: Chart  # Of what the data observe.
    direct: bool  # Whether these two are one function.
    level: float
    observations: Callable[[], Observations]
    truth: Callable[[View], Floats] | None = None
    title: str = ""
    points: int = 201  # How many it takes to draw the function along one axis.
    factors: Mapping[str, float] = field(default_factory=dict)  # To the user's hyperparameters.
    log_jacobian: float = 0.0  # What the change of units adds to the log evidence.

    def hyperposterior(self, function: RandomFunction) -> Hyperposterior:
        """In the user's units."""
        values, probabilities, log_evidence = function.hyperposterior
        values = {name: value * self.factors.get(name, 1) for name, value in values.items()}
        return Hyperposterior(values, probabilities, log_evidence + self.log_jacobian)

    def chart(self, image: bool) -> Chart:
        return self.image if image else self.function
