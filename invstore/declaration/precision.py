"""Seeds that are added to each configuration until a mean is precise enough."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from invstore.declaration.values import checked, require_known
from invstore.errors import InputError

_LEAST = 100
# Each step aims a little past what seems enough, and multiplies the seeds by at most so much.
_MARGIN, _LONGEST = 1.1, 10


class Precision(BaseModel):
    """Seeds are added to each configuration until the mean of a variable is precise enough."""

    model_config = ConfigDict(frozen=True, strict=True, defer_build=True)

    precision: float = Field(gt=0, lt=1, description="The mean's standard error over its size.")
    metric: str = Field("error", description="The variable.")
    most: int = Field(100_000, ge=2, description="No configuration gets more seeds.")
    least: int = Field(_LEAST, ge=2, description="Each starts with so many, or with `most`.")

    def needed(self, values: NDArray[np.float64], seeds: int) -> float:
        """How many seeds would meet the precision, judged by the values of the first `seeds`.

        These lie along the first axis. An array needs as many as its worst entry.
        """
        flat = values.reshape(len(values), math.prod(values.shape[1:]))
        masked = np.ma.masked_array(flat, np.isnan(flat))
        if np.isinf(flat).any() or not (count := masked.count(0)).max(initial=0) > 1:
            return math.inf if len(values) else 0
        is_constant = masked.ptp(0) <= 1e-9 * abs(masked.mean(0))
        with np.errstate(all="ignore"):
            squared = (masked.var(0, ddof=1) / masked.mean(0) ** 2).filled(np.inf)
            # What all of n seeds share may still fail for 3 in n, by the rule of three.
            wanted = np.where(is_constant, 3 / self.precision, squared / self.precision**2)
            return float(np.max(wanted * seeds / count, where=count > 1, initial=0))

    def after(self, seeds: int, needed: float) -> int:
        """The count of seeds at which to look next. The same count means that this is the last."""
        if needed <= seeds:
            return seeds
        return math.ceil(min(_MARGIN * needed, _LONGEST * seeds, self.most))


def read_precision(seeds: Any) -> Precision | None:
    if not isinstance(seeds, dict):
        return None
    require_known(seeds, Precision.model_fields, "seeds", "a key of a precision")
    found = checked(Precision.model_validate, seeds, "seeds")
    if "least" in seeds and found.least > found.most:
        raise InputError(f"seeds.least must be at most seeds.most, which is {found.most}.")
    return found.model_copy(update={"least": min(found.least, found.most)})
