"""The verdicts on the shipped studies, whose predictions are all taken to be true."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.measuring import Figure
from invstore import Store

NAMES = sorted(path.stem for path in Path(__file__).parents[1].glob("schemas/*.toml"))


def verdicts(store: Store, name: str, metric: str) -> pd.DataFrame:
    found = store.open(name).invstore.rates(metric)
    table = found[["verdict", "claim"]].to_dataframe().query("verdict != 'no_theory'")
    too_fast = (table.verdict == "faster") & ~table.claim.str.startswith("an upper bound")
    return table.assign(study=name, refuted=too_fast | (table.verdict == "slower"))


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        for name in NAMES:
            store.run(name, progress=False)
        for metric in "radius", "error":
            table = pd.concat([verdicts(store, name, metric) for name in NAMES], ignore_index=True)
            settled = 100.0 * (table.verdict != "unsettled")
            yield Figure(f"{metric}: curves with a prediction", len(table), "")
            yield Figure("refuted", table.refuted.sum(), "", at_most=0)
            yield Figure("settled", settled.mean(), "%", at_least=90)
            for name, share in settled.groupby(table.study).mean().items():
                if share < 100:
                    yield Figure(f"settled in {name}", share, "%", at_least=90)
