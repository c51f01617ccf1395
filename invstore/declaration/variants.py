"""Parts as declared: a kind or a table, whose lists expand into labelled variants."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, get_args, get_origin

from invstore.declaration.values import (
    checked,
    digest,
    entries,
    plain,
    require_known,
    shown,
    word,
)
from invstore.engine.part import Part
from invstore.engine.setting import KINDS
from invstore.errors import InputError, suggestion

TIE = "beta"  # As the value of a parameter that allows it: take the truth's smoothness.


@dataclass(frozen=True)
class Variant:
    """One part on an axis. Its parameters include the defaults, and may hold `TIE`."""

    label: str
    part: type[Part]
    parameters: dict[str, Any]

    @property
    def ties(self) -> list[str]:
        return [name for name in tied(self.part) if self.parameters[name] == TIE]

    def resolved(self, beta: float) -> dict[str, Any]:
        return self.parameters | dict.fromkeys(self.ties, beta)


class Entry(NamedTuple):
    """A part as written, with the choices for each parameter not yet multiplied out."""

    where: str
    part: type[Part]
    label: str | None
    choices: dict[str, list[Any]]
    has_list: bool

    @property
    def size(self) -> int:
        return math.prod(len(values) for values in self.choices.values())


@cache
def tied(part: type[Part]) -> list[str]:
    """The parameters that may follow beta."""
    return [name for name, field in part.model_fields.items() if field.json_schema_extra]


def is_array(part: type[Part], name: str) -> bool:
    """Whether a list is this parameter's value, and not a choice of values."""
    annotation = part.model_fields[name].annotation
    return any(get_origin(option) is list for option in (annotation, *get_args(annotation)))


def read_entry(role: str, value: Any, where: str) -> Entry:
    table = dict(value) if isinstance(value, dict) else {"kind": value}
    kinds = KINDS[role]
    if "kind" not in table:
        raise InputError(f"{where}.kind is required. Choose from {', '.join(kinds)}.")
    kind, label = table.pop("kind"), table.pop("label", None)
    if not isinstance(kind, str) or word(kind) not in kinds:
        place = f"{where}.kind" if isinstance(value, dict) else where
        raise InputError(f"{place} cannot be {shown(kind)}. {suggestion(kind, kinds)}")
    part = kinds[word(kind)]
    if label is not None and not (isinstance(label, str) and label.strip() and label.isprintable()):
        raise InputError(f"{where}.label must be one line of text, not {shown(label)}.")
    if "alpha" in table:
        raise InputError(
            f"{where}.alpha is ambiguous: write smoothness. For the paper's alpha, where the "
            "covariance is L^(-2 alpha), smoothness = alpha - d/2. For the notes' alpha, where "
            "the variances are k^(-1 - 2 alpha), smoothness = alpha."
        )
    require_known(table, [*part.model_fields, "label"], where, f"a parameter of {part.kind}")
    choices = {
        name: [given]
        if is_array(part, name)
        else [word(v) if isinstance(v, str) else v for v, _ in entries(given, f"{where}.{name}")]
        for name, given in table.items()
    }
    has_list = any(isinstance(v, list) and not is_array(part, name) for name, v in table.items())
    return Entry(where, part, label, choices, has_list)


def expand(role: str, declared: Sequence[Entry]) -> list[Variant]:
    """The variants of all entries, validated and labelled."""
    expanded = [(entry, list(_parameter_sets(entry))) for entry in declared]
    families: dict[object, list[dict[str, Any]]] = defaultdict(list)
    for entry, sets in expanded:
        families[_family(entry)] += sets
    telling = {
        family: sorted(name for name in sets[0] if any(s[name] != sets[0][name] for s in sets))
        for family, sets in families.items()
    }
    variants: dict[str, Variant] = {}
    for entry, sets in expanded:
        for parameters in sets:
            label = entry.label or entry.part.kind
            if names := telling[_family(entry)]:
                label += f"({', '.join(f'{name}={_brief(parameters[name])}' for name in names)})"
            if label in variants:
                raise InputError(
                    f"{entry.where} gives a second {role} the label {shown(label)}. Remove the "
                    f"repeated value in {shown(entry.choices)}, or give each its own label."
                )
            variants[label] = Variant(label, entry.part, parameters)
    return list(variants.values())


def _family(entry: Entry) -> object:
    """Variants of one family share the start of their label."""
    return entry.where if entry.label else entry.part


def _parameter_sets(entry: Entry) -> Iterator[dict[str, Any]]:
    for values in itertools.product(*entry.choices.values()):
        given = dict(zip(entry.choices, values, strict=True))
        ties = [name for name in tied(entry.part) if given.get(name) == TIE]
        # Beta has the range of the parameters that may follow it, so any value of it will do.
        part = checked(entry.part.model_validate, given | dict.fromkeys(ties, 1), entry.where)
        yield plain(part.model_dump()) | dict.fromkeys(ties, TIE)


def _brief(value: Any) -> str:
    text = str(value)
    return text if len(text) <= 30 else f"#{digest(value)[:8]}"
