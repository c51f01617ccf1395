"""The key `outside`: radii, each a number or a formula, and positive all over the grid."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from invstore.declaration import axes
from invstore.declaration.values import checked, entries
from invstore.declaration.variants import Variant
from invstore.engine.formulas import VARIABLES, Formula
from invstore.engine.operators import OPERATORS
from invstore.errors import InputError


def read_radii(value: Any) -> list[float | str]:
    """The numbers in order, and then the formulas as they were listed."""
    given = entries(value, "outside")
    for radius, where in given:
        if not isinstance(radius, str):
            checked(axes.adapter("outside").validate_python, radius, where)
    axes.refuse_repeats(given)
    return sorted((r for r, _ in given), key=lambda r: math.inf if isinstance(r, str) else r)


def require_positive(
    value: Any, sizes: Sequence[int], betas: Sequence[float], operators: Sequence[Variant]
) -> None:
    """Refuses a formula that fails to give a radius to some configuration."""
    dimensions = sorted({OPERATORS.build(variant.table).dimension for variant in operators})
    for text, where in entries(value, "outside"):
        if isinstance(text, str):
            try:
                formula = Formula(text, VARIABLES)
                for n, beta, d in itertools.product(sizes, betas, dimensions):
                    _require_positive(formula, n=n, beta=beta, d=d)
            except InputError as error:
                raise InputError(f"{where}: {error}") from None


def _require_positive(formula: Formula, **values: float) -> None:
    if not 0 < (radius := formula(**values)) < math.inf:
        found = "has no value" if math.isnan(radius) else f"is {radius:g}"
        place = ", ".join(f"{name} = {value}" for name, value in values.items())
        raise InputError(
            f'"{formula.text}" {found} at {place}, and a radius must be positive and finite.'
        )
