"""Expands an experiment into its settings."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from operator import methodcaller
from typing import Any

from invstore.declaration import arrays, predictions
from invstore.declaration.coordinates import layout_of
from invstore.declaration.experiment import Experiment
from invstore.declaration.identity import identify, identify_own
from invstore.declaration.own_parts import hold_to_contract
from invstore.declaration.records import AXES, Grid, SettingRecord
from invstore.declaration.sizes import unmet_sizes
from invstore.declaration.values import digest
from invstore.declaration.variants import flattened
from invstore.engine.designs import Sizes
from invstore.engine.part import Role, nested
from invstore.engine.setting import KINDS, Setting
from invstore.errors import InputError, suggestion
from invstore.theory.limits import Limits


@dataclass(frozen=True)
class _Option:
    """A variant on an axis. Many settings share it, so what they need of it is worked out once."""

    key: str
    variant: Any
    packed: Any  # The variant with each long array by its hash.

    def at(self, beta: float) -> _Option:
        if not self.variant.ties:
            return self
        return _Option(self.key, self.variant.at(beta), self.packed.at(beta))

    @cached_property
    def part(self) -> Any:
        return KINDS[self.key].build(self.variant.table)

    @cached_property
    def parameters(self) -> dict[str, float | str]:
        """Its kind and its parameters, by the names that a query uses."""
        tagged = flattened({name: _tagged(value) for name, value in self.packed.table.items()})
        return {
            self.key if name == "kind" else f"{self.key}_{name}": _tagged(value, whole=True)
            for name, value in tagged.items()
            if value is not None
        }


# For each key a number or an option.
type Point = dict[str, Any]


def expand(experiment: Experiment) -> Grid:
    if experiment.code and not experiment.has_own_model:
        hold_to_contract(experiment.parts, experiment.origin)
    attachments = experiment.packed[1] | {code.address: code.encode() for code in experiment.code}
    axes: dict[str, list[Any]] = dict(experiment.numbers)
    for key, variants in experiment.parts.items():
        packed = (arrays.pack(v.parameters, arrays.IN_A_SETTING, attachments) for v in variants)
        twins = zip(variants, packed, strict=True)
        axes[key] = [_Option(key, v, replace(v, parameters=p)) for v, p in twins]
    sizes = axes.pop("n") if experiment.has_sizes else [0]
    keys = [key for key in experiment.keys if key in axes]
    lacking = cache(partial(unmet_sizes, sizes=sizes))
    built_in = partial(_built_in, lacking=lacking, limits=predictions.limits_for(sizes))
    own = partial(_own, bound={code.digest: code.bound for code in experiment.models})
    record = own if experiment.has_own_model else built_in
    records = []
    for values in itertools.product(*(axes[key] for key in keys)):
        point = dict(zip(keys, values, strict=True))
        records.append(record(_each(point, methodcaller("at", point.get("beta")))))
    if not experiment.has_own_model:
        _require_metric(experiment, records)
    if all(record.unmet for record in records):
        _refuse_if_meaningless(records, experiment.origin)
    return Grid(layout_of(experiment, records), records, sizes, attachments)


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


def _require_metric(experiment: Experiment, records: list[SettingRecord]) -> None:
    known = dict.fromkeys(name for record in records for name in record.variables)
    if experiment.precision and (metric := experiment.precision.metric) not in known:
        hint = suggestion(metric, known)
        raise InputError(f"{experiment.origin}: seeds.metric cannot be {metric}. {hint}")


def _built_in(
    point: Point, lacking: Callable[[Sizes], dict[int, str]], limits: Limits
) -> SettingRecord:
    setting = Setting(**_each(point, lambda option: option.part))
    packed = _each(point, lambda option: option.packed.table)
    variables = setting.variables
    return SettingRecord(
        *identify(packed),
        plain=_each(point, lambda option: option.variant.table),
        packed=packed,
        parameters=_parameters(point),
        noise_key=setting.noise_key,
        unmet=setting.unmet(),
        unmet_sizes=lacking(setting.model.sizes(setting.design, setting.operator)),
        variables=variables,
        predictions=predictions.stored(setting, variables, limits),
    )


def _own(point: Point, bound: Mapping[str, str | None]) -> SettingRecord:
    model, given = point["model"].packed.table, {k: v for k, v in point.items() if k != "model"}
    plain = {"model": model, "arguments": _each(given, lambda option: option.variant.argument)}
    packed = {"model": model, "arguments": _each(given, lambda option: option.packed.argument)}
    # A number is found as a number, also where it shares its list with words.
    numbers = {key: v for key, v in packed["arguments"].items() if type(v) in (int, float)}
    identity, family = identify_own(packed)
    # Two partials of one function are two models, of which neither outdates the other.
    family = digest([family, values]) if (values := bound[model["code"]]) else family
    return SettingRecord(identity, family, plain, packed, _parameters(point | numbers), "own")


def _each(point: Point, view: Callable[[_Option], Any]) -> dict[str, Any]:
    """The point with its numbers as they are, and this view of each option."""
    return {key: view(v) if isinstance(v, _Option) else v for key, v in point.items()}


def _parameters(point: Point) -> dict[str, float | str]:
    flat: dict[str, float | str] = {}
    for key, value in point.items():
        flat |= value.parameters if isinstance(value, _Option) else {key: value}
    return flat


def _tagged(value: Any, whole: bool = False) -> Any:
    """An array by the start of its hash, which tells it from others. So too a table, if `whole`."""
    if isinstance(value, list) or arrays.mention(value) or (whole and isinstance(value, dict)):
        return f"#{digest(value)[:12]}"
    return value
