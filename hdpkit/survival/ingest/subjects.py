"""Subjects that have more than one row."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hdpkit.errors import InputError
from hdpkit.survival.ingest.settings import Input
from hdpkit.tables.labels import Coded
from hdpkit.tables.messages import counted, quote
from hdpkit.tables.table import Table

TCGA_SAMPLE = r"^TCGA[-.]\w\w[-.]\w{4}[-.]\d\d"
TCGA_PATIENT_LENGTH = 12


def single_rows(table: Table, name: str | None, times: np.ndarray, source: Input) -> np.ndarray:
    """Which rows to keep, so that each subject has one."""
    subjects = table.text(name) if name else None
    if (
        name is None
        and not source.columns.declined("subject")
        and (name := table.find("sample", "sample_id"))
    ):
        subjects = _tcga_patients(table.text(name))
    if name is None or subjects is None:
        if source.repeated != "refuse":
            raise InputError(
                f"{table.where}: repeated needs to know the subjects: columns: {{subject: NAME}}."
            )
        return np.ones(len(table), bool)

    rows = np.arange(len(table))
    preference = {"last": -rows, "shortest": times, "longest": -times}.get(source.repeated, rows)
    order = np.argsort(preference, kind="stable")
    extra = np.empty(len(table), bool)
    extra[order] = pd.Series(subjects.codes[order]).duplicated()
    extra &= ~subjects.among([""])
    if not extra.any():
        return ~extra
    if source.repeated == "refuse":
        remedy = (
            f"These subjects already have a row: {len(table):,} rows hold {(~extra).sum():,} subjects. "
            "Say which row to keep with repeated: first, last, shortest or longest. "
            "If they are different subjects, set columns: {subject: null}."
        )
        raise InputError(table.problem(name, extra, remedy))
    table.notes.append(
        f"Kept the {source.repeated} row for each {quote(name)}, "
        f"and left out {counted(int(extra.sum()), 'other')}."
    )
    return ~extra


def _tcga_patients(samples: Coded) -> Coded | None:
    """A TCGA sample's barcode starts with its patient's."""
    if not pc.all(pc.match_substring_regex(samples.values, TCGA_SAMPLE)).as_py():
        return None
    return samples.rename(pc.utf8_slice_codeunits(samples.values, 0, TCGA_PATIENT_LENGTH))
