"""A tidy table, checked and turned into arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hdpkit.errors import InputError
from hdpkit.survival.checks import TIME_COLUMNS, check_rows
from hdpkit.survival.covariates import Covariates, position
from hdpkit.tables.labels import natural_order

MAX_GROUPS = 1000
ROLES = (*TIME_COLUMNS, "event", "group")


@dataclass(frozen=True)
class Cohort:
    """One entry a subject.

    The event lies in (lower, upper]; equal ends are exact, and inf is right-censored.
    """

    groups: list[Any]
    group: np.ndarray
    entry: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    cause: np.ndarray
    """0 for a right-censored subject."""
    causes: int
    covariates: Covariates

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        """From the result of `tidy`."""
        entry = table["entry"].to_numpy() if "entry" in table else np.zeros(len(table))
        if "time" in table:
            lower, cause = table["time"].to_numpy(), table["event"].to_numpy()
            upper = np.where(cause > 0, lower, np.inf)
        else:
            lower, upper = np.maximum(table["time_lower"].to_numpy(), entry), table["time_upper"].to_numpy()
            upper = np.where(np.isnan(upper), np.inf, upper)
            cause = np.isfinite(upper).astype(np.int64)
        covariates = Covariates.code(table, [column for column in table if column not in ROLES])
        labels = table["group"].cat
        codes = labels.codes.to_numpy(np.int64)
        return cls(
            labels.categories.tolist(), codes, entry, lower, upper, cause, int(cause.max()), covariates
        )

    def take(self, rows: np.ndarray) -> Self:
        """Some of the subjects, under the same groups, causes and coding."""
        arrays = {name: getattr(self, name)[rows] for name in ("group", "entry", "lower", "upper", "cause")}
        return replace(
            self, **arrays, covariates=replace(self.covariates, values=self.covariates.values[rows])
        )

    def start(self, landmark: float | None) -> float:
        """Where curves begin: at the landmark, or else the first entry."""
        start = max(float(self.entry.min()), landmark or 0.0)
        if start >= self.last_seen.max():
            raise InputError(f"landmark is {landmark:g}, but follow-up ends at {self.last_seen.max():g}.")
        return start

    def members(self) -> list[np.ndarray]:
        """The rows of each group."""
        return np.split(np.argsort(self.group, kind="stable"), np.cumsum(self.sizes)[:-1])

    def canonical_order(self) -> np.ndarray:
        """The rows in an order that does not depend on the table's."""
        return np.lexsort(
            (*self.covariates.values.T, self.cause, self.entry, self.upper, self.lower, self.group)
        )

    def event_centre(self, cause: int) -> np.ndarray:
        """The covariates at which the cause's baseline hazard holds: their mean over its events."""
        values = self.covariates.values[self.cause == cause]
        return (values if len(values) else self.covariates.values).mean(axis=0)

    def by_cause(self, draws: Mapping[str, np.ndarray], name: str) -> list[np.ndarray]:
        return [draws[name + cause_suffix(cause + 1)] for cause in range(self.causes)]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.group, minlength=len(self.groups))

    @property
    def in_interval(self) -> np.ndarray:
        return (self.cause > 0) & (self.upper > self.lower)

    @property
    def last_seen(self) -> np.ndarray:
        return np.where(self.cause > 0, self.upper, self.lower)

    @property
    def midpoint(self) -> np.ndarray:
        return (self.lower + self.last_seen) / 2


def cause_suffix(cause: int) -> str:
    """What the names of a cause's draws end in."""
    return "" if cause == 1 else f"_cause{cause}"


def tidy(
    table: pd.DataFrame, covariates: Sequence[str] | str = (), reference: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """The columns that a fit uses, with labels as categories and any reference level first."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"table is a {type(table).__name__}. Give a DataFrame with columns time, event and group."
        )
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    covariates = list(dict.fromkeys(["treatment"] * ("treatment" in table) + covariates))
    outcome = ["time_lower", "time_upper"] if "time_lower" in table else ["time", "event"]
    numeric = outcome + ["entry"] * ("entry" in table)
    _check_columns(table, numeric, covariates, reference or {})
    result = table[numeric + ["group"] * ("group" in table) + covariates].copy()
    for column in numeric:
        result[column] = result[column].to_numpy(float, na_value=np.nan)
    check_rows(result, covariates)
    result["group"] = (
        _categories(result["group"]) if "group" in result else pd.Categorical(["all"]).repeat(len(result))
    )
    for column in covariates:
        dtype = result[column].dtype
        if column == "treatment" or column in (reference or {}) or not pd.api.types.is_numeric_dtype(dtype):
            result[column] = _categories(result[column], (reference or {}).get(column))
        else:
            result[column] = result[column].astype(float)
    if "event" in result:
        result["event"] = result["event"].astype(np.int64)
    if (count := len(result["group"].cat.categories)) > MAX_GROUPS:
        raise InputError(
            f"There are {count:,} groups, and at most {MAX_GROUPS:,} can be fitted. Merge small ones."
        )
    return result.reset_index(drop=True)


def _check_columns(
    table: pd.DataFrame, numeric: list[str], covariates: list[str], reference: Mapping[str, Any]
) -> None:
    found = ", ".join(map(str, table.columns[:30]))
    problems = [
        f'table has no column "{name}". Its columns: {found}.'
        for name in numeric + covariates
        if name not in table
    ]
    problems += [
        f'table has two columns named "{name}".' for name in table.columns[table.columns.duplicated()]
    ]
    problems += [
        f'"{name}" has a role of its own, and cannot be a covariate.' for name in covariates if name in ROLES
    ]
    problems += [
        f'reference names "{name}", which is not among the covariates.'
        for name in reference
        if name not in covariates
    ]
    if problems or table.empty:
        raise InputError(*problems or ["table has no rows."])
    for name in numeric + covariates:
        dated = table[name].dtype.kind in "mM"
        if dated or (name in numeric and not pd.api.types.is_numeric_dtype(table[name].infer_objects())):
            problems.append(f'table, column "{name}": holds {table[name].dtype} values. Give numbers.')
    if "time_lower" in table and "event" in table and not table["event"].isin([0, 1]).all():
        problems.append('table, column "event": competing events need exact times, under "time".')
    if problems:
        raise InputError(*problems)


def _categories(column: pd.Series, first: Any = None) -> pd.Series:
    """The labels in use, in their categorical order or else in natural order, with `first` in front."""
    ordered = isinstance(column.dtype, pd.CategoricalDtype)
    column = column.cat.remove_unused_categories() if ordered else column.astype("category")
    levels = column.cat.categories.tolist()
    levels = levels if ordered else natural_order(levels)
    if first is not None:
        levels.insert(0, levels.pop(position(first, levels, str(column.name))))
    return column.cat.reorder_categories(levels)
