"""Which column plays which role: as the config says, or else by the names that people and programs use."""

import re

from hdpkit.errors import InputError
from hdpkit.survival.ingest.settings import Input
from hdpkit.tables.labels import header_key, matching
from hdpkit.tables.messages import Problems, counted, listing, quote, suggest
from hdpkit.tables.table import Table

Roles = dict[str, str]

UNITS = ("days", "weeks", "months", "years")
USUAL = {
    "time": [
        *("time", "aval", "survival_time", "surv_time", "time_to_event", "futime", "follow_up_time"),
        *("follow_up", "duration", *UNITS),
        *(f"{stem}_{unit}" for stem in ("time", "follow_up") for unit in UNITS),
        *(f"{stem} ({unit})" for stem in ("time", "follow_up") for unit in UNITS),
    ],
    "event": ["event", "status", "vital_status", "fustat", "death", "dead", "died", "delta", "observed"],
    "censored": ["censored", "cnsr"],
    "group": ["group", "trtp", "trt01p", "trta", "trt01a", "arm"],
    "treatment": ["treatment"],
    "entry": ["entry", "entry_time"],
    "time_lower": ["time_lower", "lower", "left"],
    "time_upper": ["time_upper", "upper", "right"],
    "start": ["start", "start_date", "startdt"],
    "end": ["end", "end_date", "adt", "death_date", "date_of_death", "event_date"],
    "last_seen": ["last_seen", "last_contact", "last_contact_date", "last_follow_up"],
    "subject": [
        *("usubjid", "subject", "subject_id", "subjid", "patient_id", "patient", "bcr_patient_barcode"),
        *("participant_id", "id"),
    ],
}
KNOWN = [name for names in USUAL.values() for name in names]
TIMINGS = (("time",), ("time_lower", "time_upper"), ("start", "end"))
ENDPOINT_TIME = re.compile(r"(.+?)[._ ]?(months|days|weeks|years|time)", re.IGNORECASE)


def assign_roles(table: Table, source: Input, problems: Problems) -> Roles:
    """The file's column for each role that has one. What cannot be found is added to `problems`."""
    given = {role: name for role, name in source.columns if name}
    roles: Roles = {}
    for role, name in given.items():
        with problems.gathering():
            roles[role] = table.require(name, f"columns.{role}")
    asked = [timing for timing in TIMINGS if given.keys() & timing]
    if len(asked) > 1 or given.keys() >= {"event", "censored"}:
        raise InputError(
            "columns: give one of time, time_lower with time_upper, or start with end; "
            "and one of event or censored."
        )
    covariates = {table.find(name) for name in source.covariates}

    def look_for(role: str) -> None:
        if role not in given and not source.columns.declined(role):
            free = (
                name for name in map(table.find, USUAL[role]) if name not in {*roles.values(), *covariates}
            )
            if name := next(filter(None, free), None):
                roles[role] = name

    if asked in ([], [("time",)]):
        settled = given.keys() | ({"event"} if "censored" in given else set())
        roles |= {
            role: name
            for role, name in _endpoint_columns(table, source, roles).items()
            if role not in settled
        }
    # A cut-off is a date, so it asks for the dates even where a time stands beside them.
    usual = TIMINGS[::-1] if source.cutoff else TIMINGS
    present = (
        timing for timing in usual if all(role in roles or table.find(*USUAL[role]) for role in timing)
    )
    timing = asked[0] if asked else next(present, TIMINGS[0])
    for role in (*timing, "entry", "group", "treatment", "subject", *["last_seen"] * ("start" in timing)):
        if role not in roles:
            look_for(role)
    # A column named status may be about anything, so one named censored comes before it.
    for role in (
        ("event", "censored") if table.find("event") and not table.find("cnsr") else ("censored", "event")
    ):
        if not (given.keys() | roles.keys()) & {"event", "censored"}:
            look_for(role)
    # Without centres, the arms are the groups.
    if "treatment" in roles.keys() - given.keys() and "group" not in {
        *roles,
        *source.columns.model_fields_set,
    }:
        roles["group"] = roles.pop("treatment")

    wanted = [*timing, *["event"] * _needs_status(roles, given, timing, source)]
    for role in (role for role in wanted if role not in roles and role not in given):
        problems.add(_not_found(table, role))
    if len(set(roles.values())) < len(roles):
        problems.add(f"{table.where}: one column has two roles under columns.")
    return roles


def _needs_status(roles: Roles, given: Roles, timing: tuple[str, ...], source: Input) -> bool:
    if "censored" in roles or "censored" in given or "time_lower" in timing:
        return False
    # A date of death says by itself who died; a date of exit does not.
    tells = source.columns.declined("event") or re.search("death|died|event", roles.get("end", "").lower())
    return not ("start" in timing and tells)


def _not_found(table: Table, role: str) -> str:
    remedy = f"Name it with columns: {{{role}: NAME}}"
    if role == "time":
        remedy += ", or name the dates start and end"
    elif role == "event":
        remedy += " if 1 marks the event, or with columns: {censored: NAME} if 1 marks censoring"
    return f"{table.where}: no column {quote(role)}. {suggest(role, table.names)} {remedy}."


def _endpoints(table: Table) -> dict[str, Roles]:
    """Pairs such as cBioPortal's OS_MONTHS and OS_STATUS, or Xena's OS.time and OS, or _OS and _OS_IND."""
    endpoints = {}
    for name in table.names:
        match = ENDPOINT_TIME.fullmatch(name)
        stem = match[1] if match else name
        suffixes = ("_status", "_event", "_ind", "") if match else ("_ind",)
        status = table.find(*(stem + suffix for suffix in suffixes))
        if status and status != name and header_key(stem) and table.is_numeric(name):
            endpoints[stem.strip("_")] = {"time": name, "event": status}
    return endpoints


def _endpoint_columns(table: Table, source: Input, roles: Roles) -> Roles:
    endpoints = {} if table.find("paramcd", "param") and table.find("aval") else _endpoints(table)
    if source.endpoint and not table.find("paramcd", "param"):
        if not (found := matching(source.endpoint, list(endpoints))):
            hint = (
                suggest(source.endpoint, list(endpoints)) if endpoints else "Name its columns under columns."
            )
            raise InputError(f"{table.where}: no endpoint {quote(source.endpoint)}. {hint}")
        return endpoints[found[0]]
    if roles.keys() & {"time", "event"}:
        return next((pair for pair in endpoints.values() if pair.items() & roles.items()), {})
    if table.find("time"):
        return {}
    if len(endpoints) > 1:
        raise InputError(_choice_needed(table, list(endpoints)))
    return next(iter(endpoints.values()), {})


def rows_of_endpoint(table: Table, source: Input) -> Table:
    """An ADaM table has a row for each subject and endpoint; keep those of one endpoint."""
    name = table.find("paramcd", "param")
    if name is None:
        return table
    codes = table.text(name)
    labels = codes.values.to_pylist()
    if source.endpoint is None:
        if len(labels) > 1:
            raise InputError(_choice_needed(table, labels))
        return table
    if not (found := matching(source.endpoint, labels)):
        raise InputError(
            f"{table.where}: no endpoint {quote(source.endpoint)}. {suggest(source.endpoint, labels)}"
        )
    table = table.keep(codes.among(found))
    table.notes.append(f"The endpoint {quote(found[0])} has {counted(len(table), 'row')}.")
    return table


def _choice_needed(table: Table, endpoints: list[str]) -> str:
    return (
        f"{table.where}: it has the endpoints {listing(endpoints, 12)}. "
        f"Choose one, as in endpoint: {endpoints[0]}."
    )
