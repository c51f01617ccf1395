"""A cache for the large arrays that configurations share, bounded by their total size."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

CAPACITY = 3 * 2**27  # Bytes, over all functions. The newest result is kept whatever its size.

_MOST = 512

_kept: OrderedDict[Hashable, tuple[Any, dict[int, int]]] = OrderedDict()
_lock = threading.Lock()


def remembered[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Keeps the latest results by their positional arguments. Callers must not change them."""

    @functools.wraps(function)
    def recall(*args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, tuple(kwargs.items()))
        with _lock:
            if found := _kept.pop(key, None):
                _kept[key] = found
        if not found:
            result = function(*args, **kwargs)
            found = result, _sizes((args, result), {})
            with _lock:
                _kept[key] = found
                _evict()
        value: T = found[0]
        return value

    return recall


def forget() -> None:
    with _lock:
        _kept.clear()


def _evict() -> None:
    """Drops the oldest results. An array that several hold counts once."""
    held: dict[int, int] = {}
    total = 0
    for age, (_, sizes) in enumerate(reversed(list(_kept.values()))):
        total += sum(size for key, size in sizes.items() if key not in held)
        held |= sizes
        if age and (total > CAPACITY or age >= _MOST):
            _kept.popitem(last=False)


def _sizes(value: object, seen: dict[int, int]) -> dict[int, int]:
    """The bytes in each array that a value holds, by its identity."""
    if isinstance(value, np.ndarray):
        seen[id(value)] = value.nbytes
    elif isinstance(value, tuple | list):
        for entry in value if value and not isinstance(value[0], float | int | list) else ():
            _sizes(entry, seen)
    elif id(value) not in seen and hasattr(value, "__dict__"):
        seen[id(value)] = 0
        for entry in vars(value).values():
            _sizes(entry, seen)
    return seen
