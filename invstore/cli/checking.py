"""The command that checks the paper's assumptions."""

from typing import Any

import typer

from invstore.cli.common import FormatOption, Study, store_of
from invstore.cli.tables import Format, show

commands = typer.Typer()


@commands.command()
def check(context: typer.Context, study: Study, form: FormatOption = Format.TABLE) -> None:
    """Measure whether the paper's assumptions hold in each setting."""
    from invstore.declaration.checking import COLUMNS

    rows: list[dict[str, Any]] = []
    for labels, findings in store_of(context).assumptions(study):
        if form.is_for_reading:
            findings = [_readable(row) for row in findings]
        if form is Format.TABLE:
            print("\n" * bool(rows) + ", ".join(f"{key} = {own}" for key, own in labels.items()))
            show(findings, COLUMNS, form)
        rows += [labels | row for row in findings]
    if form is not Format.TABLE:
        show(rows, list(rows[0]), form)


def _readable(row: dict[str, Any]) -> dict[str, Any]:
    slope = "" if row["slope"] is None else f"{row['slope']:+.3f}"
    return row | {"slope": slope, "holds": {True: "yes", False: "NO", None: ""}[row["holds"]]}
