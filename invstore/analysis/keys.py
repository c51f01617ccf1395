"""Which key of a declaration each coordinate belongs to."""

import json

import xarray as xr


def declared(cells: xr.Dataset | xr.DataArray) -> set[str]:
    """The keys of a cube's declaration, or those that a query lists."""
    return {*json.loads(cells.attrs.get("declaration", "{}")), *cells.attrs.get("keys", "").split()}


def owners(cells: xr.Dataset | xr.DataArray) -> dict[str, str]:
    """For each coordinate its own name, or that of the part whose parameter it is.

    The names alone cannot tell: `prior_scale` is a parameter of `prior`, or a key of a user's own
    model. So the declaration is asked.
    """
    keys = declared(cells)
    parts = [str(n) for n, c in cells.coords.items() if c.dtype.kind in "OTU" or n in cells.dims]

    def owner(name: str) -> str:
        heads = sorted((part for part in parts if name.startswith(f"{part}_")), key=len)
        # The longest that is declared. Or else the shortest, since a part may hold another.
        known = [key for key in (name, *reversed(heads)) if key in keys]
        return next(iter([*known, *heads, name]))

    return {name: owner(name) for name in map(str, cells.coords)}
