"""Fits a density to a sample, and a probability to binary outcomes."""

from dataclasses import replace

import numpy as np

from invstore.engine.counts.binary import BinaryData
from invstore.engine.counts.data import Counts
from invstore.engine.counts.density import DensityData
from invstore.engine.fitting.counts import Supported, counts_posterior
from invstore.engine.fitting.wide import REACH
from invstore.engine.models import Binary
from invstore.engine.operators import Identity
from invstore.engine.priors.gaussian import Gaussian
from invstore.errors import InputError
from invstore.inference import axes
from invstore.inference.balls import AroundMean
from invstore.inference.observed import counted
from invstore.inference.posterior import Posterior
from invstore.inference.request import Request
from invstore.inference.samples import Sample
from invstore.inference.scene import Scene
from invstore.inference.units import Axis, Chart, Quantity

# On the log density or the latent function, with a free scale.
_DEFAULT = Gaussian.model_validate({"smoothness": 2})


def fit_density(sample: Sample, request: Request) -> Posterior:
    _check(sample, request)
    [axis] = (
        axes.given_axes(sample.x, request)
        if request.domain is not None
        else [_support(sample, request)]
    )
    quantity = Quantity(f"density per {axis.per}" if axis.per else "density", 1 / axis.length)
    chart = Chart(
        domain=Identity().domain, axes=(axis,), quantity=quantity, spelling=request.spelling
    )
    data = DensityData.observed(chart.inward(sample.x))
    chart = replace(chart, reach=1e9)
    return _posterior(data, chart, chart, request)


def fit_binary(sample: Sample, request: Request) -> Posterior:
    _check(sample, request)
    assert sample.y is not None
    assert isinstance(request.model, Binary)
    y, link = sample.y.to_numpy(), request.model.link
    if y.min() == y.max() and request.prior is None:
        raise InputError(f"{sample.y.name} is {y[0]:g} in every row, so there is nothing to fit.")
    image = Chart(
        domain=Identity().domain,
        axes=tuple(axes.regression_axes(sample.x, request)),
        quantity=Quantity(f"probability of {sample.y.name}"),
        spelling=request.spelling,
    )
    data = BinaryData.observed(image.inward(sample.x), y, link)
    image = replace(image, reach=REACH * (not request.has_basis))
    name = {"logistic": "log odds"}.get(link, link)
    latent = replace(image, quantity=Quantity(f"{name} of {sample.y.name}"))
    return _posterior(data, latent, image, request)


def _check(sample: Sample, request: Request) -> None:
    model = request.model.kind
    if len(sample.x) > 1:
        raise InputError(f"the model {model} takes one column as x, not {len(sample.x)}.")
    unused = {"operator": request.operator != Identity(), "offset": request.offset}
    for name, given in (unused | {"sigma": sample.sd is not None}).items():
        if given:
            raise InputError(f"the model {model} has no {name}: leave it out.")


def _support(sample: Sample, request: Request) -> Axis:
    """Past each extreme by the span of the outer five values: far for a tail, not for an edge."""
    [axis], ordered = axes.ranges(sample.x, request.per), sample.x[0].sort_values()
    least, inner = (axis.high - axis.low) / len(ordered), min(4, len(ordered) // 2)
    low = axis.low - max(ordered.iloc[inner] - axis.low, least)
    high = axis.high + max(axis.high - ordered.iloc[-1 - inner], least)
    return Axis.between(axis.name, low, high, axis.per)


def _posterior(data: Counts, own: Chart, image: Chart, request: Request) -> Posterior:
    wide, free_scale = not request.has_basis, not request.has_scale
    function = counts_posterior(data, request.prior or _DEFAULT, wide=wide, free_scale=free_scale)
    function = Supported(function) if request.model.estimates_density else function
    scene = Scene(
        function=own,
        image=image,
        direct=own is image,
        level=request.level,
        observations=lambda: counted(data),
        title=f"{request.label}, n = {data.n:,}",
        log_jacobian=data.n * np.log(own.quantity.factor),
    )
    return Posterior(function, scene, AroundMean(function, scene))
