"""Expands an experiment into its settings and the coordinates that label them."""

import itertools
import json
from typing import Any

from invstore.declaration.experiment import AXES, Experiment
from invstore.declaration.identity import identify
from invstore.declaration.records import Coordinate, Grid, Layout, SettingRecord
from invstore.declaration.variants import Variant, flattened
from invstore.engine.posterior import LONG_NAMES
from invstore.engine.setting import KINDS, Setting
from invstore.theory.rate import Target
from invstore.theory.rates import predict


def expand(experiment: Experiment) -> Grid:
    axes: dict[str, list[Any]] = {**experiment.parts, **experiment.numbers}
    keys = AXES[:-1]
    records, theory, radius_rates, variables = [], [], [], set[str]()
    for values in itertools.product(*(axes[key] for key in keys)):
        plain = dict(zip(keys, values, strict=True))
        for role in KINDS:
            plain[role] = {"kind": plain[role].part.kind, **plain[role].resolved(plain["beta"])}
        setting = Setting.from_plain(plain)
        records.append(
            SettingRecord(*identify(plain), plain, _flat(plain), setting.noise_key, setting.unmet())
        )
        rates = {target: predict(setting, target) for target in Target}
        theory.append(json.dumps({" ".join(t.value): vars(rate) for t, rate in rates.items()}))
        radius_rates.append(rates[Target.DISTANCE])
        variables.update(setting.prior.variables(setting))

    coordinates: dict[str, Coordinate] = {}
    for key in AXES:
        along: tuple[str, ...] = (key,) if key in experiment.dimensions else ()
        if key in KINDS:
            coordinates |= _part_coordinates(key, along, axes[key], experiment.numbers["beta"])
        else:
            coordinates[key] = Coordinate(along, [v if key == "n" else float(v) for v in axes[key]])
    along = experiment.dimensions[:-1]
    coordinates["predicted"] = Coordinate(along, [rate.predicted for rate in radius_rates])
    coordinates["minimax"] = Coordinate(along, [rate.minimax for rate in radius_rates])
    coordinates["theory"] = Coordinate(along, theory)
    layout = Layout(
        dimensions=experiment.dimensions,
        coordinates=coordinates,
        seeds=experiment.seeds,
        variables={name: text for name, text in LONG_NAMES.items() if name in variables},
    )
    return Grid(layout, records)


def _flat(plain: dict[str, Any]) -> dict[str, float | str]:
    """Parts by their kind, and every other number or word by the name that a query uses."""
    flat = {key: value["kind"] if key in KINDS else value for key, value in plain.items()}
    for role in KINDS:
        for name, value in flattened(plain[role]).items():
            if name != "kind" and isinstance(value, str | int | float):
                flat[f"{role}_{name}"] = value
    return flat


def _part_coordinates(
    role: str, along: tuple[str, ...], variants: list[Variant], betas: list[float]
) -> dict[str, Coordinate]:
    coordinates = {
        role: Coordinate(along, [variant.label for variant in variants]),
        f"{role}_kind": Coordinate(along, [variant.part.kind for variant in variants]),
    }
    for name in dict.fromkeys(
        name for variant in variants for name in flattened(variant.parameters)
    ):
        tied = any(name in variant.ties for variant in variants)
        tables = (v.resolved(beta) for v in variants for beta in (betas if tied else [1]))
        given = [flattened(table).get(name) for table in tables]
        if not any(isinstance(value, list) for value in given):
            # A coordinate has one type, so numbers become text beside a word such as "optimal".
            as_type = str if any(isinstance(value, str) for value in given) else float
            values = [None if value is None else as_type(value) for value in given]
            coordinates[f"{role}_{name}"] = Coordinate((*along, "beta") if tied else along, values)
    return coordinates
