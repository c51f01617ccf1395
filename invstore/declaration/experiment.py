"""A declaration, validated once."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from invstore.declaration import arrays, axes, free_keys, names, outside, own_model
from invstore.declaration.code import Code
from invstore.declaration.files import with_files_read
from invstore.declaration.finder import Finder
from invstore.declaration.own_parts import OwnParts
from invstore.declaration.precision import Precision, read_precision
from invstore.declaration.reading import Source, read
from invstore.declaration.records import AXES
from invstore.declaration.sizes import admitted
from invstore.declaration.values import digest, entries, number, plain, require_known, shown, word
from invstore.declaration.variants import Entry, Variant, expand, read_entry, refuse_misplaced
from invstore.engine import setting, streams
from invstore.engine.models import Model
from invstore.engine.part import Part, nested
from invstore.engine.setting import KINDS
from invstore.errors import InputError
from invstore.seeds import Seeds
from invstore.theory import predictions

DEFAULTS: dict[str, Any] = {
    "model": "regression",
    "operator": "identity",
    "design": "grid",
    "truth": "power",
    "norm": "l2",
    "sigma": 1,
    "level": 0.95,
}
KEYS = ("name", "description", *AXES, "seeds")
REQUIRED = ("prior", "beta", "n", "seeds")
_OWN_KEYS = {"name", "description", "model", "version", *REQUIRED}  # In any letter case.


@dataclass(frozen=True, kw_only=True)
class Experiment:
    text: dict[str, Any]  # The declaration in its one spelling, with its name.
    keys: tuple[str, ...]  # Of the parts and the numbers together, in order.
    parts: dict[str, list[Variant]]
    numbers: dict[str, list[Any]]  # Sorted. Formulas may follow those of `outside`.
    dimensions: tuple[str, ...]  # Those of the dataset, without the seed.
    seeds: Seeds  # Under a precision, those that every configuration starts with.
    precision: Precision | None = None
    has_sizes: bool = True  # Whether n is there, and holds sample sizes and nothing else.
    code: tuple[Code, ...] = ()  # Whatever it uses of a user's own.
    models: tuple[Code, ...] = ()  # Those of it that take the engine's place.
    origin: str = "declaration"  # How an error names it.

    @property
    def name(self) -> str:
        return str(self.text["name"])

    @property
    def has_own_model(self) -> bool:
        return bool(self.models)

    @cached_property
    def packed(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The text with its long arrays by their hashes, and those arrays."""
        found: dict[str, bytes] = {}
        parts = {key: self.text[key] for key in self.parts if key in self.text}
        return self.text | arrays.pack(parts, arrays.IN_A_TEXT, found), found

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the text, and with the code, the numerics and the theory that it uses."""
        if self.has_own_model:
            return digest([self.packed[0], [code.address for code in self.code]])
        versions: dict[str, int | str] = {}
        for role, part, parameters in _used(self.parts):
            versions[f"{role}.{part.kind}"] = part.version
            versions |= streams.changed(part.streams_at(parameters))
        code = [code.address for code in self.code]
        return digest([self.packed[0], code, versions, setting.VERSION, predictions.VERSION])


def parse(source: Source, finder: Finder = Finder()) -> Experiment:  # noqa: B008 - it is frozen.
    """The experiment that a dict, a file or a shipped study declares.

    A text that comes from a catalog mentions arrays and functions by hashes, for the finder.
    """
    if not isinstance(source, str | os.PathLike | Mapping):
        raise InputError(f"a declaration is a path, a name or a dict, not {source!r}.")
    origin = "declaration" if isinstance(source, Mapping) else str(source)
    try:
        content, name = (source, "") if isinstance(source, Mapping) else read(source)
        content = arrays.unpack(dict(content), lambda key: arrays.decode(finder.stored(key)))
        named = {"name": name or "untitled"}
        folder = Path() if isinstance(source, Mapping) else Path(source).parent
        folders = ["."] if isinstance(source, Mapping) else [str(folder), "."]
        finder = finder._replace(folders=folders)
        if own_model.is_model(_respelt(content).get("model")):
            return replace(_own(named | _respelt(content), finder), origin=origin)
        own_parts = OwnParts(finder)
        text = with_files_read(named | plain(own_parts.loaded(content)), folder)
        return replace(_built_in(text, own_parts.code), origin=origin)
    except RecursionError:
        problem = InputError("it is nested too deeply.")
    except InputError as error:
        problem = error
    raise type(problem)(f"{origin}: {problem}")


def _built_in(text: dict[str, Any], code: tuple[Code, ...]) -> Experiment:
    refuse_misplaced(text, KEYS, KINDS, "")
    require_known(text, KEYS, "", "a key of a declaration")
    given = DEFAULTS | text
    declared = {
        role: [read_entry(KINDS[role], *entry) for entry in entries(given[role], role)]
        for role in KINDS
        if role in given
    }
    # Models that are compared share one norm, which is then the general default.
    norms = {cast(type[Model], entry.part).default_norm for entry in declared["model"]}
    if "norm" not in text and len(norms) == 1:
        declared["norm"] = [read_entry(KINDS["norm"], norms.pop(), "norm")]
    numbers = {key: axes.numbers(key, given[key]) for key in ("sigma", "level")}
    _require(text, REQUIRED)
    numbers |= {"beta": axes.numbers("beta", text["beta"]), "n": axes.sizes(text["n"])}
    if "outside" in text:
        numbers["outside"] = outside.read_radii(text["outside"])
    frame = _frame(text, tuple(key for key in AXES if key in given), declared, numbers)
    parts = {role: expand(role, axis) for role, axis in declared.items()}
    frame["numbers"]["n"] = admitted(frame["numbers"]["n"], isinstance(text["n"], dict), parts)
    if "outside" in text:
        outside.require_positive(text["outside"], numbers["n"], numbers["beta"], parts["operator"])
    return Experiment(parts=parts, code=code, **frame)


def _own(content: dict[str, Any], finder: Finder) -> Experiment:
    models = own_model.read_models(content["model"], content.get("version"), finder)
    keys = [*sorted(content.keys() - _OWN_KEYS), *(key for key in REQUIRED[:3] if key in content)]
    functions = own_model.Functions(finder)
    free = {key: functions.read(content[key], key) for key in keys}
    free |= {key: (_whole(free[key][0]), _whole(free[key][1])) for key in {"beta", "n"} & {*keys}}
    given = content | {"model": models.text}
    text = {key: free[key][0] if key in free else plain(v, key) for key, v in given.items()}
    _require(text, ["seeds"])
    has_sizes = "n" in text and axes.are_sizes(text["n"])
    others = {key: free[key][1] for key in keys if key != "n" or not has_sizes}
    numbers, declared = free_keys.read_keys(others)
    numbers |= {"n": axes.sizes(plain(text["n"]))} if has_sizes else {}
    declared = {"model": models.entries, **declared}
    frame = _frame(text, ("model", *keys), declared, numbers)
    own_model.check_calls(models.code, functions.code, keys)
    return Experiment(
        parts={key: free_keys.expand(key, own, "beta" in numbers) for key, own in declared.items()},
        code=(*models.code, *functions.code),
        models=models.code,
        has_sizes=has_sizes,
        **frame,
    )


def _whole(value: Any) -> Any:
    """Whole numbers as integers, so that 1e3 is a sample size. The others keep their digits."""
    if isinstance(value, list):
        return list(map(_whole, value))
    if isinstance(value, dict) and value.keys() <= {"from", "to", "points"}:
        return plain(value)
    return number(value) if isinstance(value, float) and value.is_integer() else value


def _require(text: Mapping[str, Any], keys: Sequence[str]) -> None:
    for key in keys:
        if key not in text:
            raise InputError(f"{key} is required.")


def _respelt(content: Mapping[str, Any]) -> dict[str, Any]:
    """Free-form keys keep their spelling, since they are the names of a function's arguments.

    `N` stands for `n` only if there is no `n`.
    """
    absent = _OWN_KEYS - content.keys()
    return {word(k) if word(str(k)) in absent else str(k): value for k, value in content.items()}


def _frame(
    text: dict[str, Any],
    keys: tuple[str, ...],
    declared: Mapping[str, Sequence[Entry]],
    numbers: dict[str, list[Any]],
) -> dict[str, Any]:
    """The fields that every experiment has, if its grid is within the limits."""
    names.require_valid(text["name"])
    if not isinstance(text.get("description", ""), str):
        raise InputError(f"description must be text, not {shown(text['description'])}.")
    precision = read_precision(text["seeds"])
    seeds = Seeds(precision.least) if precision else axes.seeds(text["seeds"])
    lengths = {key: sum(entry.size for entry in axis) for key, axis in declared.items()}
    lengths |= {key: len(axis) for key, axis in numbers.items()}
    axes.refuse_oversize(lengths, precision.most if precision else seeds.size)
    lists = {key for key in keys if isinstance(text.get(key), list)}
    lists |= {key for key, axis in declared.items() if axis[0].has_list}
    dimensions = tuple(key for key in keys if key in REQUIRED or key in lists)
    if len(dimensions) > axes.MAX_DIMENSIONS:
        raise InputError(
            f"the grid has {len(dimensions)} dimensions, and the limit is {axes.MAX_DIMENSIONS}. "
            "Each key with a list is one, so give a single value without its brackets."
        )
    return {
        "text": text,
        "keys": keys,
        "numbers": numbers,
        "dimensions": dimensions,
        "seeds": seeds,
        "precision": precision,
    }


def _used(parts: dict[str, list[Variant]]) -> Iterator[tuple[str, type[Part], dict[str, Any]]]:
    """The parts on the axes, and those inside them, such as a basis, with their parameters."""
    for role, axis in parts.items():
        for variant in axis:
            yield role, variant.part, variant.parameters
            for name, inner in nested(variant.part).items():
                table = variant.parameters[name]
                yield name, inner[table["kind"]], table
