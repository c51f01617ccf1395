"""The command that fits a user's own table."""

import tomllib
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from invstore.cli.bands import printing_to, tabulate
from invstore.cli.common import FormatOption, output_option, say
from invstore.cli.tables import Format
from invstore.errors import InputError

_TABLES = {".csv": Format.CSV, ".json": Format.JSON, ".md": Format.MARKDOWN, ".tex": Format.LATEX}

commands = typer.Typer()


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@commands.command()
def fit(
    table: Annotated[Path, typer.Argument(metavar="FILE", help="A table with a header.")],
    x: Annotated[list[str], _option("COLUMN", "The points; twice for two dimensions.")],
    y: Annotated[str | None, _option("COLUMN", "The measurements; none for a density.")] = None,
    model: Annotated[str, _option("KIND", "regression, density or binary.")] = "regression",
    operator: Annotated[str, _option("PART", "A kind, or as in 'heat(time=0.01)'.")] = "identity",
    prior: Annotated[str | None, _option("PART", "As in 'gaussian(smoothness=2)'.")] = None,
    sigma: Annotated[str | None, _option("SD", "The noise's sd, or its column, if known.")] = None,
    domain: Annotated[list[str] | None, _option("LOW,HIGH", "Once for each --x.")] = None,
    offset: Annotated[float | None, _option("NUMBER", "The c in y = c + Af, if known.")] = None,
    per: Annotated[str | None, _option("UNIT", "For dates: year, month, week, day, …")] = None,
    level: Annotated[float, _option("MASS", "The posterior mass in the band.")] = 0.95,
    image: Annotated[bool, typer.Option("--image", help="Tabulate Af in place of f.")] = False,
    at: Annotated[list[str] | None, _option("A,B,…", "Where; once for each --x.")] = None,
    points: Annotated[int | None, _option("N", "Or on an even grid of this size.")] = None,
    date_format: Annotated[str | None, _option("FORMAT", "Such as %d/%m/%y.")] = None,
    decimal: Annotated[str | None, _option("MARK", "The decimal mark, '.' or ','.")] = None,
    encoding: Annotated[str, _option("NAME", "The file's encoding.")] = "utf-8",
    output: Annotated[Path | None, output_option("A .png, .svg, .pdf or table.")] = None,
    form: FormatOption = Format.TABLE,
) -> None:
    """Estimate a function and its credible band from a table."""
    from invstore.inference import fitting

    if at and points:
        raise InputError("Give --at or --points, not both.")
    if output and output.suffix.lower() not in (endings := (".png", ".svg", ".pdf", *_TABLES)):
        raise InputError(f"{output} must end in one of {', '.join(endings)}.")
    if output and output.exists() and table.exists() and output.samefile(table):
        raise InputError(f"{output} is the table to fit, and would be overwritten.")
    posterior = fitting.fit(
        x,
        y,
        data=table,
        model=_part(model),
        operator=_part(operator),
        prior=prior and _part(prior),
        sigma=sigma and _number_or_name(sigma),
        domain=domain and [side.split(",") for side in domain],
        offset=offset,
        per=per,
        level=level,
        date_format=date_format,
        decimal=decimal,
        encoding=encoding,
    )
    if output and output.suffix.lower() not in _TABLES:
        posterior.save_plot(output)
    else:
        form = _TABLES[output.suffix.lower()] if output else form
        if form.is_for_reading and points is None:
            points = 21 if len(x) == 1 else 6
        where = None if points is None else posterior.grid(points, image=image)
        band = posterior.predict(_points(at) if at else where, image=image)
        with printing_to(output) if output else nullcontext():
            tabulate(band, form)
    say(posterior.describe(image=image) + (f"\nWrote {output}" if output else ""))


def _part(text: str) -> Any:
    """A kind, a label such as series(coefficients=laplace), or a declaration's inline table."""
    kind, bracket, inside = text.strip().partition("(")
    try:
        if kind.startswith("{"):
            return tomllib.loads(f"part = {text}")["part"]
        pairs = [pair.split("=") for pair in inside.removesuffix(")").split(",") if pair.strip()]
        table = {key.strip(): _number_or_name(value.strip(" '\"")) for key, value in pairs}
    except ValueError:
        raise InputError(f"{text} is not written like gaussian(smoothness=2, scale=1).") from None
    return {"kind": kind, **table} if bracket else kind


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _points(at: list[str]) -> Any:
    import pandas as pd

    axes = [axis.split(",") for axis in at]
    if len({len(axis) for axis in axes}) > 1:
        raise InputError("Each --at needs the same number of values.")
    return pd.DataFrame(zip(*axes, strict=True), columns=["--at"] * len(axes))
