"""What a curve of means leaves out, although its cells have finished."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from invstore.analysis.moments import Moments
from invstore.analysis.variables import described
from invstore.storage.cube import Status


class Gaps(NamedTuple):
    """For each curve."""

    lacking: xr.DataArray  # It has results, but not this variable. Then none counts as missing.
    missing: xr.DataArray
    unusable: xr.DataArray
    sifted: xr.DataArray  # At some size only a part of the seeds gave a value: no fair sample.

    @property
    def unfair(self) -> xr.DataArray:
        """Whether a fit of logarithms has lost values that it should have had."""
        return self.sifted | (self.unusable > 0)

    def computed(self) -> Gaps:
        return Gaps(*xr.Dataset(self._asdict()).compute().values())

    def counts(self) -> dict[str, xr.DataArray]:
        return {
            "missing": described(self.missing, "cells left out since their value is NaN"),
            "unusable": described(
                self.unusable, "cells left out since their mean is infinite, zero or negative"
            ),
        }


def gaps(cube: xr.Dataset, means: Moments) -> Gaps:
    """Lazily, from the curves' status and the moments of their values."""
    finished, failed = (
        (cube["status"].reset_coords(drop=True) == state.value).sum("seed")
        for state in (Status.DONE, Status.FAILED)
    )
    seeds = means.seeds.reset_coords(drop=True)
    has_values = (seeds > 0).any("n_index")
    return Gaps(
        lacking=~has_values & (finished > 0).any("n_index"),
        missing=(finished - seeds).clip(min=0).sum("n_index") * has_values,
        unusable=seeds.where(usable(means.mean).isnull(), 0).sum("n_index"),
        sifted=((seeds > 0) & (seeds < finished + failed)).any("n_index"),
    )


def usable(values: xr.DataArray) -> xr.DataArray:
    """NaN in the place of what has no finite logarithm."""
    return values.where((values > 0) & (values < np.inf))
