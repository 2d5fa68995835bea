"""Rows that lack a value are refused by name, or left out where the config says so."""

from collections.abc import Mapping

import numpy as np

from hdpkit.errors import InputError
from hdpkit.tables.messages import counted, name_rows, quote
from hdpkit.tables.table import Table


def complete_rows(table: Table, absent: Mapping[str, np.ndarray], drop: bool) -> np.ndarray:
    """Which rows have every value, given for each column the rows where it is `absent`."""
    complete = np.ones(len(table), bool)
    gaps = {name: rows for name, rows in absent.items() if rows.any()}
    for rows in gaps.values():
        complete &= ~rows
    if not complete.any():
        emptiest = max(gaps, key=lambda name: gaps[name].sum())
        raise InputError(
            table.problem(emptiest, gaps[emptiest], "no value, and no row is complete.", show=False)
        )
    if gaps and not drop:
        problems = []
        for name, rows in gaps.items():
            complaint = (
                f"no value in {rows.sum():,} of {counted(len(table), 'row')}. "
                "Fill them in, or leave such rows out with missing: drop."
            )
            problems.append(table.problem(name, rows, complaint, show=False))
        raise InputError(*problems)
    for name, rows in gaps.items():
        table.notes.append(
            f"Left out {counted(int(rows.sum()), 'row')} without "
            f"{quote(name)}: {name_rows(table.rows[rows])}."
        )
    return complete
