"""False alarms and detection of the checks on tables: python checks_tables.py [DRAWS]

It needs ARMSCLF_TEST_DATA. Each draw takes 20 to all of a table's rows and, every other time, some columns.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from armsclf.screening import RowLimits, find_gap_batch, find_repeats

DATA = Path(os.environ["ARMSCLF_TEST_DATA"])


def numbers_of(path):
    table = pd.read_csv(path, sep="\t").iloc[:, 1:].drop(columns="outcome", errors="ignore")
    values = table.apply(pd.to_numeric, errors="coerce")
    values = values.mask(values <= -9998).dropna(axis=1, how="all")  # as --missing would
    return values[values.notna().mean(axis=1) > 0.2].to_numpy(float)


def real_tables():
    tables = {"psychosis-table": numbers_of(DATA / "psychosis-table/freesurfer.tsv")[:, 2:]}
    tables |= {name: numbers_of(DATA / f"reference/{name}/data.tsv") for name in ("hepatitis", "cnp")}
    for path in sorted(DATA.glob("bids-tables/**/*.tsv")):
        if (values := numbers_of(path)).shape[1] > 2 and len(values) > 20:
            tables[f"{path.relative_to(DATA).parts[1]} {path.stem}"] = values
    for name in ("breast_cancer", "diabetes", "digits", "iris", "wine"):
        tables[name] = getattr(datasets, f"load_{name}")().data
    return tables


def simulated_tables(rng, n=1000):
    noise, severity = rng.normal(size=(n, 30)), rng.normal(size=(n, 1))
    return {
        "normal": noise,
        "log-normal, correlated": np.exp(1.5 * severity + noise),
        "counts": rng.poisson(np.exp(1.2 * severity + 0.5 * noise + np.linspace(-2, 3, 30))).astype(float),
        "ratings with a floor": np.clip(np.rint(1.5 * severity + noise), 1, 7),
        "two factors": rng.normal(size=(n, 2)) @ rng.normal(size=(2, 30)),
        "classes 20 SDs apart": noise + 20 * (np.arange(n) % 2)[:, None],
        "a class with none of 24 measures": np.abs(noise) * ((severity > 0) | (np.arange(30) >= 24)),
        "20% empty": np.where(rng.random(noise.shape) < 0.2, np.nan, noise),
    }


def draws_of(table, rng, count):
    yield table
    for draw in range(count - 1):
        n = int(np.exp(rng.uniform(np.log(20), np.log(len(table)))))
        width = rng.integers(3, table.shape[1] + 1) if draw % 2 else table.shape[1]
        rows = table[rng.permutation(len(table))[:n]][:, rng.permutation(table.shape[1])[:width]]
        yield rows[~np.isnan(rows).all(axis=1)]


def statuses(rows):
    return np.array(RowLimits.of(rows).judge(rows).statuses)


def false_alarms(tables, rng, count):
    print("| Table | Size | Fail, whole | Fail, draws | Warn | Cohorts with repeats | with a batch of gaps |")
    print("|---|---|---|---|---|---|---|")
    for name, table in tables.items():
        cohorts = list(draws_of(table, rng, count))
        found = [statuses(rows) for rows in cohorts]
        repeats = sum(
            bool(find_repeats(rows[s != "fail"])[0]) for rows, s in zip(cohorts, found, strict=True)
        )
        batches = sum(bool(find_gap_batch(rows, rng.integers(2, size=len(rows)))) for rows in cohorts)
        failed, warned = (np.mean(np.concatenate(found) == status) for status in ("fail", "warn"))
        size, whole = " × ".join(map(str, table.shape)), np.sum(found[0] == "fail")
        print(f"| {name} | {size} | {whole} | {failed:.2%} | {warned:.2%} | {repeats} | {batches} |")


def detection(tables, rng, count):
    half = lambda row: np.where(np.arange(len(row)) < len(row) / 2, 0, row)  # noqa: E731
    faults = {"0": lambda row: 0, "-999": lambda row: -999, "half 0": half, "× 1000": lambda row: 1000 * row}
    errors = (0, 0.1, 0.2, 0.3)
    titles = [f"Row of {name}" for name in faults] + [f"One repeat, error {error} SD" for error in errors]
    print("\n| 60 rows of | " + " | ".join(titles) + " | Everyone twice, 0.3 SD |\n" + "|---" * 10 + "|")
    for name, table in tables.items():
        hits = []
        for _ in range(count):
            rows = table[rng.permutation(len(table))[:60]]
            again = np.nanstd(rows, axis=0) * rng.normal(size=rows.shape)
            cohorts = [np.vstack([rows, rows[0] + error * again[0]]) for error in errors]
            cohorts.append(np.vstack([rows[:30], rows[:30] + 0.3 * again[:30]]))
            spoilt = (
                np.vstack([rows, np.resize(fault(rows[0]), rows.shape[1])]) for fault in faults.values()
            )
            hits.append(
                [statuses(one)[-1] == "fail" for one in spoilt]
                + [bool(find_repeats(one)[0]) for one in cohorts]
            )
        print(f"| {name} | " + " | ".join(f"{share:.0%}" for share in np.mean(hits, axis=0)) + " |")


def gaps(rng, count):
    print("\n| People | One class's cells empty | Refused |\n|---|---|---|")
    for n, share in [(20, 0.4), (40, 0.4), (40, 0.1), (200, 0.05)]:
        labels = np.arange(n) % 2
        tables = (np.where(rng.random((n, 20)) < share * labels[:, None], np.nan, 1) for _ in range(count))
        print(f"| {n} | {share:.0%} | {np.mean([bool(find_gap_batch(one, labels)) for one in tables]):.0%} |")


if __name__ == "__main__":
    count, rng = int(sys.argv[1]) if sys.argv[1:] else 200, np.random.default_rng(0)
    tables = real_tables() | simulated_tables(rng)
    false_alarms(tables, rng, count)
    detection(
        {
            name: tables[name]
            for name in ("psychosis-table", "cnp", "hepatitis", "wine", "normal", "20% empty")
        },
        rng,
        count,
    )
    gaps(rng, count)
