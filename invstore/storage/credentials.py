"""Keeps passwords and keys out of pickles, which users save and pass on.

A pickle holds only where things are. The process that loads it supplies the credentials: those with
which it has opened that store, or else those of its environment.
"""

import traceback
from collections.abc import Mapping
from typing import Any

from invstore.errors import masked

# What they pickle goes to the user's own workers, and is not kept.
_COURIERS = ("distributed.protocol.pickle", "dask.multiprocessing")
# Any other option of fsspec may be a secret.
_HARMLESS = (
    *("anon", "client_kwargs", "endpoint_url", "profile", "region_name", "requester_pays"),
    *("account_name", "host", "port", "project", "username"),
)

_known: dict[str, Any] = {}


class Guarded[T]:
    """A value that is pickled as its public part. It is loaded as a plain value, whole if known."""

    def __init__(self, place: str, whole: T, public: T) -> None:
        self.whole, self._public, self._key = whole, public, repr((place, public))
        if whole != public:
            _known[self._key] = whole

    def __reduce__(self) -> tuple[Any, ...]:
        callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
        if any(name in _COURIERS for name in callers):
            return _loaded, (None, self.whole)
        return _loaded, (self._key, self._public)


def harmless(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of fsspec that say where the files are."""
    return {
        name: harmless(v) if isinstance(v, Mapping) else masked(v) if isinstance(v, str) else v
        for name, v in options.items()
        if name in _HARMLESS
    }


def _loaded(key: str, default: Any) -> Any:
    return _known.get(key, default)
