"""Parts as declared: a kind or a table, whose lists expand into labelled variants."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self, get_args, get_origin

from invstore.declaration.values import (
    checked,
    digest,
    entries,
    inside,
    plain,
    require_known,
    shown,
    word,
)
from invstore.engine.part import Part, Role, nested
from invstore.errors import InputError, suggestion
from invstore.kinds import OwnKind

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

    @property
    def table(self) -> dict[str, Any]:
        """As a role builds a part from it, once no tie is left."""
        return {"kind": self.part.kind, **self.parameters}

    def at(self, beta: float) -> Self:
        """With beta in place of its ties."""
        return replace(self, parameters=self.parameters | dict.fromkeys(self.ties, beta))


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

    def tables(self) -> Iterator[dict[str, Any]]:
        """Each combination of the choices."""
        for values in itertools.product(*self.choices.values()):
            yield dict(zip(self.choices, values, strict=True))


@cache
def tied(part: type[Part]) -> list[str]:
    """The parameters that may follow beta."""
    return [name for name, field in part.model_fields.items() if field.json_schema_extra]


def is_array(part: type[Part], name: str) -> bool:
    """Whether a list is this parameter's value, and not a choice of values."""
    annotation = part.model_fields[name].annotation
    return any(get_origin(option) is list for option in (annotation, *get_args(annotation)))


def read_entry(kinds: Role, value: Any, where: str) -> Entry:
    table = dict(value) if isinstance(value, dict) else {"kind": value}
    if "kind" not in table:
        raise InputError(f"{where}.kind is required. Choose from {', '.join(kinds)}.")
    kind, label = table.pop("kind"), table.pop("label", None)
    if isinstance(kind, OwnKind):
        table.pop("code", None)
    elif isinstance(kind, str) and word(kind) in kinds:
        kind = word(kind)
    else:
        place = f"{where}.kind" if isinstance(value, dict) else where
        hint = suggestion(word(str(kind)), kinds)
        if re.fullmatch(r"\w+(\.[^\W\d]\w*)+", str(kind)):
            hint = "A class of your own is written module:Class."
        raise InputError(f"{place} cannot be {shown(kind)}. {hint}")
    part = kinds[kind]
    check_label(label, where)
    if "alpha" in table:
        raise InputError(
            f"{where}.alpha is ambiguous: write smoothness. For the paper's alpha, where the "
            "covariance is L^(-2 alpha), smoothness = alpha - d/2. Where the variances are "
            "k^(-1 - 2 alpha), smoothness = alpha."
        )
    known = [*part.model_fields, "label"]
    refuse_misplaced(table, known, nested(part), where)
    require_known(table, known, where, f"a parameter of {part.kind}")
    table = {name: part.model_fields[name].default.kind for name in nested(part)} | table
    choices = {name: _choices(part, name, v, f"{where}.{name}") for name, v in table.items()}
    has_list = any(
        len(choices[name]) > 1 or (isinstance(given, list) and not is_array(part, name))
        for name, given in table.items()
    )
    return Entry(where, part, label, choices, has_list)


def refuse_misplaced(
    table: Mapping[str, Any], known: Collection[str], roles: Mapping[str, Role], where: str
) -> None:
    """Refuses a parameter that stands beside the part to which it belongs."""
    for key, name in itertools.product(table, roles):
        kinds = [kind for kind, part in roles[name].items() if key in part.model_fields]
        if kinds and key not in known:
            kind = table[name] if table.get(name) in kinds else kinds[0]
            raise InputError(
                f"{inside(where, key)} belongs inside {name}, as in "
                f'{name} = {{ kind = "{kind}", {key} = {shown(table[key])} }}.'
            )


def check_label(label: Any, where: str) -> None:
    if label is not None and not (isinstance(label, str) and label.strip() and label.isprintable()):
        raise InputError(f"{where}.label must be one line of text, not {shown(label)}.")


def _choices(part: type[Part], name: str, given: Any, where: str) -> list[Any]:
    if is_array(part, name):
        return [given]
    if name not in nested(part):
        values = [word(v) if isinstance(v, str) else v for v, _ in entries(given, where)]
        for value in values if name in tied(part) else []:
            if isinstance(value, str) and value != TIE:
                raise InputError(f'{where} must be a number or "{TIE}", not {shown(value)}.')
        return values
    inner = [read_entry(nested(part)[name], *entry) for entry in entries(given, where)]
    return [{"kind": e.part.kind, **table} for e in inner for table in _parameter_sets(e)]


def flattened(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with each inner part by its kind, and its own as in `basis_name`."""
    flat = dict(parameters)
    for name, inner in parameters.items():
        if isinstance(inner, Mapping):
            flat |= {name if key == "kind" else f"{name}_{key}": v for key, v in inner.items()}
    return flat


def expand(role: str, declared: Sequence[Entry]) -> list[Variant]:
    """The variants of all entries, validated and labelled."""
    return labelled(role, [(entry, list(_parameter_sets(entry))) for entry in declared])


def labelled(role: str, expanded: list[tuple[Entry, list[dict[str, Any]]]]) -> list[Variant]:
    """A variant for each of the entries' sets of parameters."""
    families: dict[object, list[dict[str, Any]]] = defaultdict(list)
    for entry, sets in expanded:
        families[_family(entry)] += map(flattened, sets)
    telling = {family: _telling(sets) for family, sets in families.items()}
    variants: dict[str, Variant] = {}
    for entry, sets in expanded:
        for parameters in sets:
            label = entry.label or entry.part.kind
            flat = flattened(parameters)
            if names := [name for name in telling[_family(entry)] if name in flat]:
                label += f"({', '.join(f'{name}={_brief(flat[name])}' for name in names)})"
            if label in variants:
                is_repeat = variants[label] == Variant(label, entry.part, parameters)
                advice = "They are the same: remove one" if is_repeat else "Give each its own"
                raise InputError(
                    f"{entry.where} gives a second {role} the label {shown(label)}. {advice}."
                )
            variants[label] = Variant(label, entry.part, parameters)
    return list(variants.values())


def _telling(sets: list[dict[str, Any]]) -> list[str]:
    """The parameters that differ between the variants that have them."""
    first: dict[str, Any] = {}
    return sorted({name for s in sets for name, v in s.items() if first.setdefault(name, v) != v})


def _family(entry: Entry) -> object:
    """Variants of one family share the start of their label."""
    return entry.where if entry.label else entry.part


def _parameter_sets(entry: Entry) -> Iterator[dict[str, Any]]:
    for given in entry.tables():
        ties = [name for name in tied(entry.part) if given.get(name) == TIE]
        inner = {name: role.build(given[name]) for name, role in nested(entry.part).items()}
        # Beta has the range of the parameters that may follow it, so any value of it will do.
        fields = given | inner | dict.fromkeys(ties, 1)
        part = checked(entry.part.model_validate, fields, entry.where)
        # What validation left as given is in its one spelling already, and may be a long array.
        yield {
            name: given[name]
            if name in (*inner, *ties) or (name in given and given[name] == value)
            else plain(value, name)
            for name, value in part.model_dump().items()
        }


def _brief(value: Any) -> str:
    text = str(value)
    return text if len(text) <= 30 else f"#{digest(value)[:8]}"
