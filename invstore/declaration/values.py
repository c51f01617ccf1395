"""One spelling for every number, word and table, and checks that name what is wrong."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from invstore.errors import InputError, suggestion

MAX_LIST = 10**7
_MAX_DEPTH = 8
_COMPLAINTS = {
    "greater_than": "must be greater than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than": "must be less than {lt:g}",
    "less_than_equal": "must be at most {le:g}",
    "finite_number": "must be a finite number",
    "float_type": "must be a number",
    "int_type": "must be a whole number",
    "string_type": "must be text",
    "list_type": "must be a list",
    "too_short": "must not be empty",
}


def number(value: float) -> int | float:
    """Whole numbers exactly, as integers; others to 12 significant digits."""
    if not value.is_integer():
        value = float(f"{value:.12g}")
    return int(value) if value.is_integer() and abs(value) < 2**63 else value


def word(text: str) -> str:
    """A key or a kind as it is spelt here: "White noise" is white_noise."""
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def plain(
    value: Any, where: str = "", other: Callable[[Any, str], Any] | None = None, depth: int = 0
) -> Any:
    """The value in JSON's types, with its numbers and keys in their one spelling.

    Given a function that spells any `other` object, numbers and keys stay as they were written.
    """
    is_object = callable(value) or (other and hasattr(value, "columns"))  # Such as a DataFrame.
    if hasattr(value, "__array__") and not is_object:
        array = np.asarray(value)
        refuse_long(array.size, where)
        value = array.tolist()
    if value is None or isinstance(value, str | int):
        return value
    spelt = float if other else number
    if isinstance(value, float):
        return spelt(value)
    if depth > _MAX_DEPTH:
        raise InputError(f"{where} is nested too deeply.")
    if isinstance(value, Mapping):
        table: dict[str, Any] = {}
        for given, entry in value.items():
            key = str(given) if other else word(str(given))
            if key in table:
                raise InputError(f"{inside(where, key)} is given twice.")
            table[key] = plain(entry, inside(where, key), other, depth + 1)
        return table
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        refuse_long(len(value[: MAX_LIST + 1]), where)  # A range may be too long to have a length.
        return [spelt(v) if type(v) is float else plain(v, where, other, depth + 1) for v in value]
    if other:
        return other(value, where)
    raise InputError(f"{where} must be a number, text, a list or a table, not {value!r}.")


def refuse_long(size: int, where: str) -> None:
    if size > MAX_LIST:
        raise InputError(f"{where} has more than {MAX_LIST:,} entries.")


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def inside(where: str, key: str) -> str:
    return f"{where}.{key}" if where else key


def entries(value: Any, where: str) -> list[tuple[Any, str]]:
    """The entries of a list, or else the value alone, each with its place."""
    if not isinstance(value, list):
        return [(value, where)]
    if not value:
        raise InputError(f"{where} is an empty list. Give at least one value.")
    return [(entry, f"{where}[{index}]") for index, entry in enumerate(value)]


def require_known(table: Mapping[str, Any], known: Collection[str], where: str, what: str) -> None:
    """Refuses the first key that is not known."""
    for key in table:
        if key not in known:
            raise InputError(f"{inside(where, key)} is not {what}. {suggestion(key, known)}")


def checked[T](validate: Callable[[Any], T], value: Any, where: str) -> T:
    """The result of a pydantic validator, whose complaint becomes one sentence."""
    from pydantic import ValidationError  # Only here, so that a worker starts without it.

    try:
        return validate(value)
    except ValidationError as failure:
        error = failure.errors()[0]
    for step in error["loc"]:
        where = f"{where}[{step}]" if isinstance(step, int) else inside(where, step)
    context, given = error.get("ctx", {}), shown(error["input"])
    if error["type"] == "missing":
        raise InputError(f"{where} is required.")
    if error["type"] == "literal_error":
        choices = re.findall(r"'(\w+)'", context["expected"])
        raise InputError(f"{where} cannot be {given}. {suggestion(error['input'], choices)}")
    if error["type"] == "value_error":
        raise InputError(f"{where}: {context['error']}.")
    complaint = _COMPLAINTS.get(error["type"], "is not valid").format(**context)
    raise InputError(f"{where} {complaint}, not {given}.")


def shown(value: Any) -> str:
    """The value as the user would have typed it, cut short if long."""
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= 60 else f"{text[:57]}..."
