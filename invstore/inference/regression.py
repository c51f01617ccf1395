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
from invstore.inference import axes
from invstore.inference.balls import AroundMean
from invstore.inference.posterior import Posterior
from invstore.inference.request import Request
from invstore.inference.samples import Sample
from invstore.inference.scene import Observations, Scene
from invstore.inference.units import Axis, Chart, Quantity

_UNRESOLVED = (
    "the residuals stay correlated, so no band could be trusted: the data have detail that is too "
    "fine for the fit, or their noise is not independent. Fit a shorter stretch, averages of "
    "neighbouring rows, or the logarithm of x if the points crowd at one end."
)


def fit(sample: Sample, request: Request) -> Posterior:
    operator, nature, prior = request.operator, request.operator.nature, request.prior
    if not isinstance(prior, Expansion | None):
        raise InputError(f"the {request.label} has no posterior under the model regression.")
    assert sample.y is not None
    sides = tuple(axes.regression_axes(sample.x, request))
    y, name = sample.y.to_numpy(), str(sample.y.name)
    sd = None if sample.sd is None else sample.sd.to_numpy()

    centred = request.offset is None and (nature.has_offset or _carries_the_mean(request))
    offset = centred and nature.has_offset
    weights = None if sd is None else (sd.min() / sd) ** 2
    shift = float(np.average(y, weights=weights) if centred else request.offset or 0)
    unit = float(np.abs(y - shift).max() or abs(shift) or 1)
    factor = unit / sides[0].length ** nature.order

    image = Chart(
        domain=operator.image_domain,
        axes=sides,
        quantity=Quantity(name, unit, shift),
        spelling=request.spelling,
    )
    x = image.inward(sample.x)
    data = Measurements.pooled(x, (y - shift) / unit, None if sd is None else sd / unit)
    function: RandomFunction
    if prior is None:
        function = default = default_posterior(data, operator, offset)
        size, waves = 1.0, default.waves
        # Chance alone gives three standard errors now and then, but not five.
        if default.pattern > 5:
            raise InputError(_UNRESOLVED)
    else:
        given = 1 / factor if request.has_scale else None
        function, size, waves = named_posterior(
            data, operator, prior, system=_system(prior, request), offset=offset, unit=given
        )

    image = replace(image, reach=REACH * (nature.unbounded and not request.has_basis))
    quantity = Quantity(_name(name, sides[0], nature), factor, shift * (centred and nature.direct))
    if operator.domain != operator.image_domain:
        sides = (Axis("x₁"), Axis("x₂"))
    scene = Scene(
        function=replace(image, domain=operator.domain, axes=sides, quantity=quantity),
        image=image,
        direct=nature.direct and not request.offset,
        level=request.level,
        observations=lambda: Observations(x, y),
        title=f"{request.label}, n = {y.size:,}",
        points=max(201, waves + 1),
        factors={"sigma": unit, "amplitude": factor, "scale": size * factor},
        log_jacobian=(offset - y.size) * math.log(unit),
    )
    return Posterior(function, scene, AroundMean(function, scene))


def _carries_the_mean(request: Request) -> bool:
    """Whether f takes up the mean of y. Sines cannot, and a given scale is taken literally."""
    if not request.operator.nature.direct or request.has_scale:
        return False
    system = request.prior and request.prior.system(request.operator)
    x = request.operator.domain.lattice(np.array([0.1, 0.37, 0.8]))
    return not system or bool(np.ptp(system.values(x, first(1))) < 1e-9)


def _system(prior: Expansion, request: Request) -> System:
    """Unless the user names a basis, one that forces no value at an end."""
    operator = request.operator
    if request.has_basis or not needs_other_basis(operator):
        return prior.system(operator)
    dimension = operator.dimension
    return Wide(dimension) if operator.nature.unbounded else power(Cosine(), dimension)


def _name(y: str, axis: Axis, nature: Nature) -> str:
    """What f is."""
    if nature.has_offset:
        return f"{y} per {axis.per or f'unit of {axis.name}'}"
    return y if nature.direct else "f"
