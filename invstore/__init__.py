"""Declare, run and store posterior contraction studies for Bayesian inverse problems."""

from typing import TYPE_CHECKING

from invstore.errors import DamageError, InputError, InvstoreError, NotFoundError
from invstore.version import __version__

if TYPE_CHECKING:
    from invstore.store import Store

__all__ = ["DamageError", "InputError", "InvstoreError", "NotFoundError", "Store", "__version__"]


def __getattr__(name: str) -> object:
    # Imported on demand: the command line and the workers must start without xarray.
    if name == "Store":
        from invstore.store import Store

        return Store
    raise AttributeError(f"module 'invstore' has no attribute {name!r}")
