"""Studies whose jobs depend on their data: raw reads, and a split by a column."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

from tests.workflow.studies import SPECIES, counts, jobs


def test_raw_reads_are_clustered_by_a_rule_of_their_own(project):
    if not shutil.which("cd-hit-est") and not os.environ.get("CI"):
        pytest.skip("needs cd-hit-est")
    genes = ["".join(bases) for bases in np.random.default_rng(0).choice(list("ACGT"), (4, 200))]
    for library, reads in {"leaf": [0, 0, 1, 2], "root": [0, 3, 3]}.items():
        records = (f">{library}{index}\n{genes[gene]}\n" for index, gene in enumerate(reads))
        (project.folder / f"{library}.fasta").write_text("".join(records))
    project.configure({"raw": {"kind": "species", "data": {"leaf": "leaf.fasta", "root": "root.fasta"}}})

    assert jobs(project.run("--cores", "1", "--until", "ingest")) == {"raw": ["prepare", "ingest"]}
    table = pd.read_parquet(project.folder / "results/raw/data.parquet")
    assert sorted(table.groupby("species")["count"].sum()) == [1, 1, 2, 3]


def test_each_value_of_a_column_gets_its_own_rows_and_a_bad_split_fails_alone(project):
    sites = {"north": counts(seed=1), "south": counts(seed=2)}
    pd.concat(table.assign(site=site) for site, table in sites.items()).to_csv(
        project.folder / "counts.csv", index=False
    )
    project.configure({"sites": SPECIES | {"split_by": "site"}, "typo": SPECIES | {"split_by": "sight"}})

    targets = [*(f"results/sites/runs/{site}/data.parquet" for site in sites), "results/typo/tables"]
    assert "typo failed in compare: counts.csv" in project.run("--cores", "1", "--", *targets, succeeds=False)
    for site, table in sites.items():
        fitted = pd.read_parquet(project.folder / f"results/sites/runs/{site}/data.parquet")
        assert sorted(fitted["count"]) == sorted(table["count"])
