"""Expands an experiment into its settings."""

import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from invstore.declaration import arrays
from invstore.declaration.coordinates import layout_of
from invstore.declaration.experiment import AXES, Experiment
from invstore.declaration.identity import identify, identify_own
from invstore.declaration.own_parts import hold_to_contract
from invstore.declaration.records import Grid, SettingRecord
from invstore.declaration.sizes import unmet_sizes
from invstore.declaration.values import digest
from invstore.declaration.variants import flattened
from invstore.engine.designs import Sizes
from invstore.engine.part import Role, nested
from invstore.engine.setting import KINDS, Setting
from invstore.errors import InputError
from invstore.theory.rate import Target
from invstore.theory.rates import predict

# For each key a number, or a variant and its twin whose arrays are packed.
Point = dict[str, Any]


def expand(experiment: Experiment) -> Grid:
    if experiment.code and not experiment.has_own_model:
        hold_to_contract(experiment.parts, experiment.origin)
    attachments = experiment.packed[1] | {code.digest: code.encode() for code in experiment.code}
    axes: dict[str, list[Any]] = dict(experiment.numbers)
    for key, variants in experiment.parts.items():
        packed = (arrays.pack(v.parameters, arrays.IN_A_SETTING, attachments) for v in variants)
        axes[key] = [(v, replace(v, parameters=p)) for v, p in zip(variants, packed, strict=True)]
    keys, lacking = experiment.keys[:-1], cache(lambda rule: unmet_sizes(rule, axes["n"]))
    record = _own if experiment.has_own_model else partial(_built_in, lacking=lacking)
    points = itertools.product(*(axes[key] for key in keys))
    records = [record(dict(zip(keys, values, strict=True))) for values in points]
    if all(record.unmet for record in records):
        _refuse_if_meaningless(records, experiment.origin)

    return Grid(layout_of(experiment, records), records, attachments)


def parameter_names() -> set[str]:
    """The flat names of all parameters of the built-in parts."""

    def names(prefix: str, role: Role) -> Iterator[str]:
        for part in role.values():
            yield from (f"{prefix}_{name}" for name in part.model_fields)
            for name, inner in nested(part).items():
                yield from names(f"{prefix}_{name}", inner)

    return {*AXES, *(name for key, role in KINDS.items() for name in names(key, role))}


def _refuse_if_meaningless(records: list[SettingRecord], origin: str) -> None:
    """A grid in which nothing applies, however smooth the truth, is a mistake."""
    reasons = [replace(Setting.from_plain(record.plain), beta=100).unmet() for record in records]
    if all(reasons):
        raise InputError(f"{origin}: no configuration has a meaning: {reasons[0]}.")


def _built_in(point: Point, lacking: Callable[[Sizes], dict[int, str]]) -> SettingRecord:
    plain, packed = _tables(point, 0), _tables(point, 1)
    setting = Setting.from_plain(plain)
    variables = setting.variables
    targets = (t for t in Target if t is not Target.RISK or t.value[0] in variables)
    rates = {target: predict(setting, target) for target in targets}
    return SettingRecord(
        *identify(packed),
        plain=plain,
        packed=packed,
        parameters=_flat(packed),
        noise_key=setting.noise_key,
        unmet=setting.unmet(),
        unmet_sizes=lacking(setting.model.sizes(setting.design, setting.operator)),
        variables=variables,
        predictions={
            "predicted": rates[Target.DISTANCE].predicted,
            "minimax": rates[Target.DISTANCE].minimax,
            "theory": json.dumps({" ".join(t.value): vars(rate) for t, rate in rates.items()}),
        },
    )


def _own(point: Point) -> SettingRecord:
    tables, beta = _tables(point, 1), point["beta"]
    plain, packed = (
        {
            "model": tables["model"],
            "arguments": {
                key: v[twin].argument(v[twin].resolved(beta)) if isinstance(v, tuple) else v
                for key, v in point.items()
                if key != "model"
            },
        }
        for twin in (0, 1)
    )
    # A number is found as a number, also where it shares its list with words.
    numbers = {key: v for key, v in packed["arguments"].items() if type(v) in (int, float)}
    return SettingRecord(*identify_own(packed), plain, packed, _flat(tables | numbers), "own")


def _tables(point: Point, twin: int) -> dict[str, Any]:
    """Each part as a table of its kind and its parameters, with ties to beta resolved."""
    return {
        key: {"kind": v[twin].part.kind, **v[twin].resolved(point["beta"])}
        if isinstance(v, tuple)
        else v
        for key, v in point.items()
    }


def _flat(packed: dict[str, Any]) -> dict[str, float | str]:
    """Parts by their kind, and their parameters by the names that a query uses."""
    flat = {}
    for key, value in packed.items():
        table = value if isinstance(value, dict) else {"kind": value}
        tagged = {name: _tagged(entry) for name, entry in table.items()}
        for name, entry in flattened(tagged).items():
            if entry is not None:
                flat[key if name == "kind" else f"{key}_{name}"] = _tagged(entry, whole=True)
    return flat


def _tagged(value: Any, whole: bool = False) -> Any:
    """An array by the start of its hash, which tells it from others. So too a table, if `whole`."""
    if isinstance(value, list) or arrays.mention(value) or (whole and isinstance(value, dict)):
        return f"#{digest(value)[:12]}"
    return value
