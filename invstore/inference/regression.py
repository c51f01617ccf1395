"""Fits y = offset + Af(x) + noise."""

import math
from dataclasses import replace

import numpy as np

from invstore.engine.bases.named import Cosine
from invstore.engine.fitting.matern import default_posterior
from invstore.engine.fitting.measurements import Measurements
from invstore.engine.fitting.mixed import Widened
from invstore.engine.fitting.named import Task, named_posterior
from invstore.engine.fitting.padded import Columns, Padded
from invstore.engine.functions import RandomFunction, View
from invstore.engine.priors.prior import Expansion
from invstore.errors import InputError
from invstore.inference import frames
from invstore.inference.around import AroundMean
from invstore.inference.posterior import Posterior
from invstore.inference.request import Request
from invstore.inference.samples import Sample
from invstore.inference.scene import Observations, Scene
from invstore.inference.units import Axis, Chart, Scale


def fit(sample: Sample, request: Request) -> Posterior:
    operator, own = request.operator, frames.nature(request.operator)
    assert sample.y is not None
    axes = tuple(frames.regression_axes(sample.x, request))
    y, name = sample.y.to_numpy(), str(sample.y.name)
    sd = None if sample.sd is None else sample.sd.to_numpy()

    # A free offset takes up the mean of y. So does f itself, unless its prior has a given scale.
    is_free = own.has_offset or (own.direct and "scale" not in request.given)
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
    offset, wide = centred and own.has_offset, own.unbounded and "basis" not in request.given
    factors = {
        "sigma": unit,
        "amplitude": factor,
        "log_evidence": (offset - y.size) * math.log(unit),
    }
    function: RandomFunction
    if request.prior is None:
        function = default = default_posterior(data, operator, offset)
        points = max(201, default.columns.waves + 1)
    else:
        function, size = _named(data, request, offset, wide, factor)
        points, factors["scale"] = 201, size * factor

    image = replace(image, reach=0.25 * wide)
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
    return Posterior(function, scene, AroundMean(function, scene, {}), factors)


def _named(
    data: Measurements, request: Request, offset: bool, wide: bool, factor: float
) -> tuple[RandomFunction, float]:
    """The posterior under the user's prior, and the engine's value of a scale of 1.

    A fit under the default prior shows the sizes of f and of the noise, if they are not given.
    """
    prior, operator, literal = request.prior, request.operator, "scale" in request.given
    if not isinstance(prior, Expansion):
        raise InputError(f"{request.label} cannot be fitted to real data by regression.")
    size, sigma = 1 / factor, 1.0
    if not (literal and data.known):
        pilot = default_posterior(data, operator, offset)
        law = pilot.hyperposterior
        sigma = max(float(law.probabilities @ law.values.get("sigma", law.probabilities)), 1e-5)
        if not literal:
            side = round(1000 ** (1 / operator.dimension))
            view = View(operator.domain.lattice((np.arange(side) + 0.5) / side))
            draws = pilot.draws(view, 100, np.random.default_rng(0))
            size = float(np.sqrt(np.mean(draws**2)))
    changes: dict[str, object] = {"scale": prior.scale * size}
    if "basis" not in request.given and isinstance(Columns(operator, False, 0).system, Padded):
        changes["basis"] = Cosine()
    task = Task(
        data=data,
        operator=operator,
        prior=prior.model_copy(update=changes),
        free_scale=not literal,
        free_offset=offset,
        wide=wide,
    )
    function = named_posterior(task, sigma)
    return Widened(function) if wide else function, size


def _quantity(y: str, axis: Axis, own: frames.Nature) -> str:
    if own.has_offset:
        return f"{y} per {axis.per or f'unit of {axis.name}'}"
    return y if own.direct else "f"
