"""Declare, run and store posterior contraction studies for Bayesian inverse problems."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from invstore.errors import DamageError, InputError, InvstoreError, NotApplicable, NotFoundError
from invstore.version import __version__

if TYPE_CHECKING:
    from invstore.inference.fitting import fit
    from invstore.inference.posterior import Posterior
    from invstore.store import Store

__all__ = [
    "DamageError",
    "InputError",
    "InvstoreError",
    "NotApplicable",
    "NotFoundError",
    "Posterior",
    "Store",
    "__version__",
    "fit",
]

# Blocks are computed on one thread. Apple's Accelerate cannot be told so once NumPy has loaded it.
os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")

# Imported on demand: the command line and the workers must start without xarray.
_HOMES = {"Store": "store", "fit": "inference.fitting", "Posterior": "inference.posterior"}


def __getattr__(name: str) -> object:
    if name in _HOMES:
        if name == "Store":
            import_module("invstore.analysis")  # So the accessor serves any dataset from here on.
        return getattr(import_module(f"invstore.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'invstore' has no attribute {name!r}")
