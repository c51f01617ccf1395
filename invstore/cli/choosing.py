"""The arguments by which a command chooses the cells and the variable to analyse."""

from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any

import typer

from invstore.cli.common import store_of

if TYPE_CHECKING:
    import xarray as xr

Conditions = Annotated[
    list[str] | None,
    typer.Argument(metavar="CONDITION", help="Use only these cells: beta=1,2 'n>=1e6'."),
]
Metric = Annotated[
    str | None,
    typer.Option(
        metavar="VARIABLE", help="The one to analyse; by default radius, error or the first."
    ),
]


def _fraction(text: str) -> float:
    try:
        return float(Fraction(text))
    except ValueError, ZeroDivisionError:
        raise typer.BadParameter(f"give a number such as 0.2 or 1/7, not {text!r}.") from None


_NUMBER: dict[str, Any] = {"parser": _fraction, "metavar": "NUMBER"}
Predicted = Annotated[
    float | None, typer.Option(help="A conjectured exponent, such as 1/7.", **_NUMBER)
]
LogPower = Annotated[float | None, typer.Option(help="The conjecture's power of log n.", **_NUMBER)]
Revision = Annotated[int | None, typer.Option(help="An earlier revision.")]


def cells_of(
    context: typer.Context, name: str, revision: int | None, conditions: list[str] | None
) -> xr.Dataset:
    from invstore.analysis.selection import select

    return select(store_of(context).open(name, revision), conditions or [])
