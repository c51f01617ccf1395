"""A cache for the large arrays that configurations share, bounded by their total size."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
T = TypeVar("T")

CAPACITY = 2**28  # Bytes, over all functions. The newest result is kept whatever its size.

_kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
_lock = threading.Lock()


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Keeps the latest results by their positional arguments. Callers must not change them."""

    @functools.wraps(function)
    def recall(*args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, tuple(kwargs.items()))
        with _lock:
            found = _kept.pop(key, None)
        if found is None:
            result = function(*args, **kwargs)
            found = result, _size((args, result), set())
        with _lock:
            _kept[key] = found
            total = sum(size for _, size in _kept.values())
            while total > CAPACITY and len(_kept) > 1:
                total -= _kept.popitem(last=False)[1][1]
        value: T = found[0]
        return value

    return recall


def _size(value: object, seen: set[int]) -> int:
    """The bytes in the arrays that a value holds. Everything counts for something."""
    if id(value) in seen:
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return value.nbytes
    held = value if isinstance(value, tuple) else getattr(value, "__dict__", {}).values()
    return 2**14 + sum(_size(entry, seen) for entry in held)
