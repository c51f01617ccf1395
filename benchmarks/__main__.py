"""Runs all benchmarks, or those named, and prints one table. Exits 1 if a target is missed."""

import compileall
import importlib
import pkgutil
import sys

import benchmarks
import invstore
from benchmarks.measuring import Figure
from invstore.cli.tables import Format, show
from invstore.errors import suggestion


def row(name: str, figure: Figure) -> dict[str, str]:
    def amount(value: float) -> str:
        return f"{value:{',.0f' if abs(value) >= 100 else '.3g'}} {figure.unit}".rstrip()

    bounds = {"≥": figure.at_least, "≤": figure.at_most}
    target = ", ".join(f"{sign} {amount(v)}" for sign, v in bounds.items() if v is not None)
    return {
        "benchmark": name,
        "what": figure.what,
        "measured": amount(figure.measured),
        "target": target,
        "met": "" if not target else "yes" if figure.met else "NO",
    }


def main(names: list[str]) -> None:
    known = [m.name for m in pkgutil.iter_modules(benchmarks.__path__) if m.name != "__main__"]
    rows = []
    # As an installation does: otherwise each timed process may compile the package again.
    compileall.compile_dir(invstore.__path__[0], quiet=1)
    for name in names:
        if name not in known:
            sys.exit(f"There is no benchmark {name}. {suggestion(name, known)}")
    for name in names or known:
        module = importlib.import_module(f"benchmarks.{name}")
        if hasattr(module, "measure"):
            print(f"Measuring {name}...", file=sys.stderr)
            rows += [row(name, figure) for figure in module.measure()]
        elif names:
            sys.exit(f"{name} serves other benchmarks, and measures nothing itself.")
    show(rows, ["benchmark", "what", "measured", "target", "met"], Format.TABLE)
    sys.exit(any(row["met"] == "NO" for row in rows))


if __name__ == "__main__":
    main(sys.argv[1:])
