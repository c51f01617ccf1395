"""A stored cell's whole posterior, computed again from its configuration and its seed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from invstore.declaration import values
from invstore.engine import solver
from invstore.engine.arrays import Floats
from invstore.engine.counts.data import Counts
from invstore.engine.domains import Domain
from invstore.engine.functions import View
from invstore.engine.observations.noisy import Noisy
from invstore.engine.setting import Setting
from invstore.errors import InputError
from invstore.inference import observed
from invstore.inference.balls import AroundTruth
from invstore.inference.posterior import Posterior
from invstore.inference.scene import Observations, Scene
from invstore.inference.units import Axis, Chart, Quantity


def replay(plain: Mapping[str, Any], n: int, seed: int, labels: Mapping[str, Any]) -> Posterior:
    """`labels` are those that picked the configuration."""
    if "arguments" in plain:
        raise InputError("a model of your own returns numbers, and has no posterior to replay.")
    seed, picked = values.plain(seed, "seed"), {k: values.plain(v, k) for k, v in labels.items()}
    if not isinstance(seed, int) or not 0 <= seed < 2**62:
        raise InputError(f"seed must be a whole number that is at least 0, not {seed!r}.")
    setting = Setting.from_plain(plain)
    if reason := setting.unmet():
        raise InputError(f"this cell is not applicable: {reason}.")
    data, estimate = solver.solve(setting, n, seed)
    operator, model = setting.operator, setting.model

    def observations() -> Observations:
        if isinstance(data, Counts):
            return observed.counted(data)
        assert isinstance(data, Noisy)
        return observed.noisy(data, solver.stream_key(setting, n), seed)

    def truth(view: View) -> Floats:
        found = (data.truth_image if view.image else data.truth_values)(view.x)
        order = setting.truth.holder(setting.beta, 1) + (operator.smoothing if view.image else 0)
        # The series of a truth that is not continuous may diverge at an end.
        return found if view.x.ndim > 1 or order > 0 else np.where(view.x % 1, found, np.nan)

    names = ("f", "Af") if model.is_gaussian else ("f", "probability")
    names = ("density", "density") if model.estimates_density else names
    size = f"{n:,}" if n < 10**7 else f"{n:.3g}"
    prior = picked.pop("prior", setting.prior.kind)
    others = "".join(f"{key} = {v}, " for key, v in picked.items() if key not in ("beta", "n"))
    scene = Scene(
        function=_chart(operator.domain, names[0]),
        image=_chart(operator.image_domain, names[1]),
        direct=model.estimates_density or (model.is_gaussian and operator.nature.direct),
        level=setting.level,
        observations=observations,
        truth=truth,
        title=f"{prior}, {others}β = {setting.beta:g}, n = {size}, seed {seed}",
        points=501,
    )
    balls = AroundTruth(estimate, setting.level, setting.outside_at(n))
    return Posterior(estimate.function(), scene, balls)


def _chart(domain: Domain, name: str) -> Chart:
    return Chart(domain=domain, axes=tuple(map(Axis, domain.coordinates)), quantity=Quantity(name))
