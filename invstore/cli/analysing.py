"""The commands that analyse a stored experiment."""

from typing import Annotated

import typer

from invstore.cli.common import FormatOption, Name, say, store_of
from invstore.cli.tables import Format, show

commands = typer.Typer()


@commands.command()
def rates(
    context: typer.Context,
    name: Name,
    metric: Annotated[str, typer.Option(help="The variable to fit.")] = "radius",
    predicted: Annotated[
        float | None, typer.Option(help="A conjectured exponent, to judge in place of the theory.")
    ] = None,
    tolerance: Annotated[float, typer.Option(help="How far an exponent may be off.")] = 0.02,
    revision: Annotated[int | None, typer.Option(help="An earlier revision.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Compare measured contraction exponents with predicted ones."""
    cube = store_of(context).open(name, revision)
    fitted = cube.invstore.rates(metric, predicted=predicted, tolerance=tolerance)
    fitted = fitted.drop_dims("n_mid")
    frame = fitted.to_dataframe(fitted["exponent"].dims).reset_index()
    columns = [*fitted["exponent"].dims, *fitted.data_vars]
    if form not in (Format.CSV, Format.JSON):
        columns = columns[: columns.index("verdict") + 1]
        columns += ["base"] if (frame["base"] != "n").any() else []
    show(frame.to_dict("records"), columns, form)
    if form is Format.TABLE:
        for (source, claim), _ in frame.groupby(["source", "claim"], sort=False):
            say(f"{metric}: {source}" + (f" ({claim})" if claim else ""))
