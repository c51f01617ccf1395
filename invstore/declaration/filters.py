"""What a query asks for, in the spelling that the catalog has."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from invstore.declaration.values import number, plain, shown, word
from invstore.errors import InputError

_NUMERIC = ("seed", "revision")
_VERBATIM = ("experiment", "label")


class Filter(NamedTuple):
    """Met by any of the texts or the numbers, or else by a number between the bounds."""

    name: str
    texts: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()
    bounds: tuple[float, float] | None = None  # Both count as inside.
    typed: str | None = None  # All that follows the first =. The texts are ways to read it.


def read(conditions: Iterable[str], keywords: Mapping[str, Any]) -> list[Filter]:
    """Conditions such as `n>=1e6`, and keywords with a value, a list of values or a slice."""
    return [*map(_condition, conditions), *(_keyword(*entry) for entry in keywords.items())]


def _condition(text: str) -> Filter:
    if not (parts := re.fullmatch(r"\s*(\w+)\s*([<>]=?|=)(.+)", str(text))):
        raise InputError(f"{text} is no condition. Write one like beta=0.5,1 or 'n>=1e6'.")
    name, sign, value = parts.groups()
    if sign == "=":
        listed = value.removeprefix("=").strip()
        # A label may have commas of its own, as in gaussian(scale=2, smoothness=1).
        choices = [choice.strip() for choice in re.split(r",(?![^(]*\))", listed)]
        whole = [] if name in _NUMERIC else [value, value.strip(), listed]
        return _keyword(name, [*whole, *choices])._replace(typed=value)
    bound, outwards = _number(name, value.strip()), math.inf if ">" in sign else -math.inf
    bound = bound if "=" in sign else math.nextafter(bound, outwards)
    return Filter(name, bounds=(bound, outwards) if ">" in sign else (outwards, bound))


def _keyword(name: str, value: Any) -> Filter:
    if isinstance(value, slice):
        if value.step is not None:
            raise InputError(f"{name} takes a slice without a step.")
        low = -math.inf if value.start is None else _number(name, value.start)
        high = math.inf if value.stop is None else _number(name, value.stop)
        return Filter(name, bounds=(low, high))
    given = plain(list(value) if isinstance(value, set | frozenset) else value, name)
    texts, numbers = set[str](), set[float]()
    for entry in given if isinstance(given, list) else [given]:
        if name in _VERBATIM:
            texts.add(entry if isinstance(entry, str) else shown(entry))
        elif isinstance(entry, bool) or entry in ("true", "false"):
            texts.add(str(entry).lower())
            numbers.add(entry in (True, "true"))
        elif isinstance(entry, str) and name not in _NUMERIC:
            texts |= {entry, word(entry)}
            if re.fullmatch(r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|inf)", entry):
                numbers.add(_number(name, entry))
        else:
            numbers.add(_number(name, entry))
    return Filter(name, tuple(texts), tuple(numbers))


def _number(name: str, value: Any) -> float:
    value = plain(value, name)
    try:
        is_whole = isinstance(value, int) or str(value).isdigit()
        found = int(value) if is_whole and abs(float(value)) < 2**63 else number(float(value))
    except TypeError, ValueError, OverflowError:
        found = math.nan
    if math.isnan(found):
        raise InputError(f"{name} must be compared with a number, not {shown(value)}.")
    return found
