"""From a survival study's file to its tidy table."""

from typing import Any

import numpy as np
import pandas as pd

from hdpkit.errors import InputError
from hdpkit.kind import Ingested
from hdpkit.survival import checks
from hdpkit.survival.checks import check_rows
from hdpkit.survival.ingest.covariates import check_declarations, read_covariate, read_groups, read_treatment
from hdpkit.survival.ingest.roles import KNOWN, Roles, assign_roles, rows_of_endpoint
from hdpkit.survival.ingest.settings import Input
from hdpkit.survival.ingest.status import read_status
from hdpkit.survival.ingest.subjects import single_rows
from hdpkit.survival.ingest.timing import Timing, read_timing
from hdpkit.tables.files import reading
from hdpkit.tables.messages import Problems, counted, listing, name_rows, quote
from hdpkit.tables.missing import complete_rows
from hdpkit.tables.read import read_table
from hdpkit.tables.table import ROW_NAMES, Table

TIDY_ORDER = ("time", "event", "time_lower", "time_upper", "entry", "group", "treatment")
ONLY_GROUP = "all"
MOST_DESCRIBED = 40


def read_input(source: Input) -> Ingested:
    known = [*KNOWN, *source.covariates, *(name for _, name in source.columns if name)]
    with reading(source.data):
        return _tidy(rows_of_endpoint(read_table(source.data, source, known), source), source)


def _tidy(table: Table, source: Input) -> Ingested:
    problems = Problems()
    roles = assign_roles(table, source, problems)
    covariates = _covariate_columns(table, source, roles, problems)
    problems.raise_any()
    table.notes.append(
        "Columns: " + ", ".join(f"{role} is {quote(name)}" for role, name in roles.items()) + "."
    )

    if "group" not in roles and not source.columns.declined("group"):
        table.notes.append("All subjects are one group. To compare groups, set columns: {group: NAME}.")

    timing, causes = _read_follow_up(table, roles, source, problems)
    columns: dict[str, Any] = {"group": pd.Categorical.from_codes(np.zeros(len(table), int), [ONLY_GROUP])}
    origins = {role: roles[role] for role in ("group", "treatment") if role in roles} | covariates
    for tidy, name in origins.items():
        read = read_covariate if tidy in covariates else read_groups if tidy == "group" else read_treatment
        with problems.gathering():
            columns[tidy] = read(table, name, source)
            timing.absent[name] = np.asarray(pd.isna(columns[tidy]))
    columns |= timing.columns
    frame = pd.DataFrame(
        {name: columns[name] for name in (*TIDY_ORDER, *covariates) if name in columns}, table.rows
    )

    wanted = _choose_rows(table, frame, roles, timing, source, problems)
    if timing.columns.keys() >= {"time", "event"} or "time_lower" in timing.columns:
        with problems.gathering():
            check_rows(frame[wanted], source=table.where, names=roles | timing.origins)
    problems.raise_any()

    left_out = frame["group"][~wanted]
    frame = _finished(frame[wanted])
    exclusions = {str(group): int(rows) for group, rows in left_out.value_counts(sort=False).items() if rows}
    if left_out.isna().any():
        exclusions["no group"] = int(left_out.isna().sum())
    used = {*roles.values(), *covariates.values(), ROW_NAMES}
    if unused := [name for name in table.names if name not in used]:
        table.notes.append(f"Columns not used: {listing(unused, 12)}.")
    facts = {
        "covariates": list(covariates),
        "time_unit": timing.unit,
        "causes": causes,
        "exclusions": exclusions,
        "group_name": source.columns.group or roles.get("group"),
    }
    return Ingested(frame, table.notes + _describe(frame, facts), facts)


def _covariate_columns(table: Table, source: Input, roles: Roles, problems: Problems) -> Roles:
    """The file's column for each covariate, which keeps the config's spelling."""
    with problems.gathering():
        check_declarations(source, roles.get("treatment"))
    covariates = {}
    for name in source.covariates:
        with problems.gathering():
            covariates[name] = table.require(name, "covariates")
            if covariates[name] in roles.values():
                raise InputError(f"covariates: {quote(name)} already has a role under columns.")
            if name in TIDY_ORDER:
                raise InputError(
                    f"covariates: {quote(name)} is the name of a role. Give it under columns, or rename it."
                )
    return covariates


def _read_follow_up(
    table: Table, roles: Roles, source: Input, problems: Problems
) -> tuple[Timing, list[str]]:
    """Times, events and the names of the causes, or as much of them as can be read."""
    name = roles.get("event") or roles.get("censored")
    # While the statuses cannot be read, events stand in for them, so that the times are still checked.
    events, causes = (np.ones(len(table)) if name and "time" in roles else None), ["event"]
    timing = Timing({}, {}, None)
    if name:
        with problems.gathering():
            events, causes, sentence = read_status(table, name, "censored" in roles, source.status)
            table.notes.append(sentence)
    with problems.gathering():
        timing = read_timing(table, roles, events, source)
    if name and events is not None and "time_lower" not in roles:
        timing.absent[name] = np.isnan(timing.columns.get("event", events))
    return timing, causes


def _choose_rows(
    table: Table, frame: pd.DataFrame, roles: Roles, timing: Timing, source: Input, problems: Problems
) -> np.ndarray:
    """The rows that stay: one for each subject, begun before the cut-off, complete, and valid if so asked."""
    wanted = np.ones(len(table), bool)
    times = timing.columns.get("time", timing.columns.get("time_lower", np.zeros(len(table))))
    with problems.gathering():
        wanted = single_rows(table, roles.get("subject"), times, source)
    if timing.too_late is not None:
        wanted &= ~timing.too_late
    if not wanted.any():
        raise InputError(*problems.found, f"{table.where}: every subject began after the cutoff.")
    with problems.gathering():
        absent = {name: rows[wanted] for name, rows in timing.absent.items()}
        complete_rows(table.keep(wanted), absent, source.missing == "drop")
    for rows in timing.absent.values():
        wanted &= ~rows
    if not wanted.any():
        problems.raise_any()
    if source.invalid == "drop" and not problems.found:
        for _, faulty, fault, _ in checks.row_faults(frame, ()):
            if (dropped := wanted & np.asarray(faulty, bool)).any():
                table.notes.append(
                    f"Left out {counted(int(dropped.sum()), 'row')} with {fault}: "
                    f"{name_rows(table.rows[dropped])}."
                )
                wanted &= ~dropped
    return wanted


def _finished(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.reset_index(drop=True)
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame.astype({"event": np.int64}) if "event" in frame else frame


def _describe(frame: pd.DataFrame, facts: dict[str, Any]) -> list[str]:
    ends = frame["event"] if "event" in frame else frame["time_upper"].notna().astype(int)
    outcomes = pd.DataFrame({"subjects": 1, "events": ends == 1, "competing": ends > 1})
    by_group = outcomes.groupby(frame["group"], observed=True).sum()

    def tally(row: pd.Series, excluded: int) -> str:
        parts = [counted(row["subjects"], "subject"), counted(row["events"], "event")]
        parts += [counted(row["competing"], "competing event")] * (len(facts["causes"]) > 1)
        return ", ".join(parts + [f"{counted(excluded, 'row')} left out"] * (excluded > 0))

    times = frame["time" if "time" in frame else "time_lower"]
    lines = [
        f"{counted(len(by_group), 'group')}: {tally(by_group.sum(), sum(facts['exclusions'].values()))}. "
        f"Times run from {times.min():g} to "
        f"{times.max():g}{' ' + facts['time_unit'] if facts['time_unit'] else ''}."
    ]
    if len(by_group) > 1:
        for group, row in by_group.head(MOST_DESCRIBED).iterrows():
            lines.append(f"Group {quote(group)}: {tally(row, facts['exclusions'].get(group, 0))}.")
    if len(by_group) > MOST_DESCRIBED:
        lines.append(f"And {counted(len(by_group) - MOST_DESCRIBED, 'more group')}.")
    for name in [*["treatment"] * ("treatment" in frame), *facts["covariates"]]:
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            reference, *others = frame[name].cat.categories
            lines.append(f"{quote(name)} compares {listing(others)} with the reference {quote(reference)}.")
        else:
            lines.append(f"{quote(name)} is numeric, from {frame[name].min():g} to {frame[name].max():g}.")
    return lines
