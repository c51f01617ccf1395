"""Fits y = offset + Af(x) + noise."""

import math
from dataclasses import replace

import numpy as np

from invstore.engine.arrays import first
from invstore.engine.bases.basis import System
from invstore.engine.bases.tensor import power
from invstore.engine.bases.trigonometric import Cosine
from invstore.engine.fitting.matern import default_posterior
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.named import named_posterior
from invstore.engine.fitting.wide import REACH, Wide, needs_other_basis
from invstore.engine.functions import RandomFunction
from invstore.engine.operators.operator import Nature
from invstore.engine.priors.prior import Expansion
from invstore.errors import InputError
from invstore.inference import frames
from invstore.inference.around import AroundMean
from invstore.inference.posterior import Posterior
from invstore.inference.request import Request
from invstore.inference.samples import Sample
from invstore.inference.scene import Observations, Scene
from invstore.inference.units import Axis, Chart, Scale

_UNRESOLVED = (
    "the residuals stay correlated, so no band could be trusted: the data have detail that is too "
    "fine for the fit, or their noise is not independent. Fit a shorter stretch, averages of "
    "neighbouring rows, or the logarithm of x if the points crowd at one end."
)


def fit(sample: Sample, request: Request) -> Posterior:
    operator, own = request.operator, request.operator.nature
    assert sample.y is not None
    axes = tuple(frames.regression_axes(sample.x, request))
    y, name = sample.y.to_numpy(), str(sample.y.name)
    sd = None if sample.sd is None else sample.sd.to_numpy()

    # A free offset takes up the mean of y. So does f itself, unless its prior has a given scale.
    is_free = own.has_offset or (
        own.direct and "scale" not in request.given and _has_level(request)
    )
    centred = is_free and request.offset is None
    weights = None if sd is None else (sd.min() / sd) ** 2
    shift = float(np.average(y, weights=weights) if centred else request.offset or 0)
    unit = float(np.abs(y - shift).max() or abs(shift) or 1)
    factor = unit / axes[0].length ** own.order

    image = Chart(
        domain=operator.image_domain,
        axes=axes,
        scale=Scale(name, unit, shift),
        spelling=request.spelling,
    )
    x = image.inward(sample.x)
    data = Measurements.pooled(x, (y - shift) / unit, None if sd is None else sd / unit)
    offset = centred and own.has_offset
    factors = {
        "sigma": unit,
        "amplitude": factor,
        "log_evidence": (offset - y.size) * math.log(unit),
    }
    function: RandomFunction
    if request.prior is None:
        function = default = default_posterior(data, operator, offset)
        points = max(201, default.waves + 1)
        # Chance alone gives three standard errors now and then, but not five.
        if default.pattern > 5:
            raise InputError(_UNRESOLVED)
    elif isinstance(request.prior, Expansion):
        function, size = named_posterior(
            data,
            operator,
            request.prior,
            system=_system(request.prior, request),
            offset=offset,
            unit=1 / factor if "scale" in request.given else None,
        )
        points, factors["scale"] = 201, size * factor
    else:
        raise InputError(f"the {request.label} has no posterior under the model regression.")

    image = replace(image, reach=REACH * (own.unbounded and "basis" not in request.given))
    scale = Scale(_quantity(name, axes[0], own), factor, shift * (centred and own.direct))
    if operator.domain != operator.image_domain:
        axes = (Axis("x₁"), Axis("x₂"))
    scene = Scene(
        function=replace(image, domain=operator.domain, axes=axes, scale=scale),
        image=image,
        direct=own.direct and not request.offset,
        level=request.level,
        observations=lambda: Observations(x, y),
        title=f"{request.label}, n = {y.size:,}",
        points=points,
    )
    return Posterior(function, scene, AroundMean(function, scene, function), factors)


def _has_level(request: Request) -> bool:
    """Whether the prior's first function is a constant. Sines, for one, cannot carry the mean."""
    system = request.prior and request.prior.system(request.operator)
    x = request.operator.domain.lattice(np.array([0.1, 0.37, 0.8]))
    return not system or bool(np.ptp(system.values(x, first(1))) < 1e-9)


def _system(prior: Expansion, request: Request) -> System:
    """Unless the user names a basis, one that forces no value at an end."""
    operator = request.operator
    if "basis" in request.given or not needs_other_basis(operator):
        return prior.system(operator)
    dimension = operator.dimension
    return Wide(dimension) if operator.nature.unbounded else power(Cosine(), dimension)


def _quantity(y: str, axis: Axis, own: Nature) -> str:
    if own.has_offset:
        return f"{y} per {axis.per or f'unit of {axis.name}'}"
    return y if own.direct else "f"
