"""`Dataset.invstore`."""

import os
from typing import TYPE_CHECKING

import xarray as xr

from invstore.analysis.comparison import Baseline, compare
from invstore.analysis.conjectures import Conjecture, Given
from invstore.analysis.export import export
from invstore.analysis.rates import TOLERANCE, rates
from invstore.analysis.sizes import Target, sample_size
from invstore.analysis.summary import summary

if TYPE_CHECKING:
    from invstore.analysis.plots import Plots


@xr.register_dataset_accessor("invstore")  # type: ignore[no-untyped-call]
class Accessor:
    def __init__(self, cube: xr.Dataset) -> None:
        self._cube = cube

    @property
    def plot(self) -> Plots:
        """Figures: `means`, `rates`, `slopes`, `adaptation` and `coverage`."""
        from invstore.analysis.plots import Plots  # Matplotlib takes a while to import.

        return Plots(self._cube)

    def summary(self) -> xr.Dataset:
        """Lazily, each variable's mean over seeds, its standard error `_se` and its `_count`.

        `count` is the number of seeds with a result, and `X_count` of those in which X is not NaN.
        """
        return summary(self._cube)

    def rates(
        self,
        metric: str | None = None,
        *,
        predicted: Given = None,
        log_power: Given = None,
        tolerance: float = TOLERANCE,
    ) -> xr.Dataset:
        """The exponent at which the metric's mean falls with n, its limit, and a verdict on theory.

        `predicted` and `log_power` put the conjecture n^(−predicted)·(log n)^log_power in the
        theory's place. Each is a number, or a DataArray over the cube's dimensions. A prediction
        agrees if the limit's interval holds it and has a half-width of at most `tolerance`.
        The metric is by default `radius`, or without it `error`, or else the first number.
        """
        return rates(self._cube, metric, Conjecture(predicted, log_power), tolerance)

    def compare(self, baseline: Baseline) -> xr.Dataset:
        """Lazily, each mean over that of the baseline, with a standard error paired by seed.

        The baseline is a label of any key, or coordinates such as `{"model": "white_noise"}`.
        """
        return compare(self._cube, baseline)

    def sample_size(self, target: Target, metric: str | None = None) -> xr.Dataset:
        """Lazily, the `n` from which the metric's mean stays below the target, or each of several.

        Its interval is `n_low` to `n_high`. Beyond the sizes that were run it is `extrapolated`.
        """
        return sample_size(self._cube, target, metric)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes a .csv, .parquet, .nc or .zarr of this dataset, or its declaration as .toml."""
        export(self._cube, path)
