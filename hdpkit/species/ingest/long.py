"""Tables with a row for each count or each read: tidy tables, AIRR and other tables of clonotypes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hdpkit.errors import InputError
from hdpkit.species.ingest import names
from hdpkit.species.ingest.part import UNNAMED, Part, matches, read_counts, sum_repeats, without_summary_rows
from hdpkit.species.ingest.settings import Input
from hdpkit.species.ingest.tally import WHY_RAW_COUNTS, Tally, constant, serial_numbers, without_unused
from hdpkit.tables.grid import is_blank
from hdpkit.tables.labels import Coded, encode, header_key
from hdpkit.tables.messages import Problems, listing, quote
from hdpkit.tables.missing import complete_rows
from hdpkit.tables.table import Table


@dataclass(frozen=True)
class Roles:
    library: str | None
    species: list[str]
    count: str | None


def column_for(table: Table, source: Input, role: str, usual: list[str]) -> str | None:
    """The column that the config names for `role`, or else the first with a usual name and no other role."""
    if source.columns.declined(role):
        return None
    if name := getattr(source.columns, role):
        return table.require(name[0] if isinstance(name, list) else name, f"columns.{role}")
    given = source.columns
    taken = {header_key(name) for name in (given.library, given.count, *(given.species or [])) if name}
    found = filter(None, (table.find(name) for name in usual if header_key(name) not in taken))
    # AIRR files carry the standard's optional columns even when those are empty.
    return next(
        (name for name in found if not (has_clonotypes(table) and is_blank(table.column(name)).all())), None
    )


def species_names(table: Table) -> list[str]:
    """Beside a lineage, as phyloseq writes it, "Species" is a rank and the OTU is what was counted."""
    return [*names.OTU, *names.SPECIES] if table.find("genus", "phylum") else names.SPECIES


def has_clonotypes(table: Table) -> bool:
    return table.find(*names.CLONOTYPE[1:]) is not None


def other_numbers(table: Table, taken: list[str | None]) -> list[str]:
    """The first few columns of numbers that have no role and are no annotation."""
    others = [name for name in table.names if name not in taken and not names.is_annotation(name)]
    return [name for name in others[:50] if table.is_numeric(name)]


def read_long(table: Table, source: Input, alone: bool) -> Part:
    """`alone` says that the study has no other file, so that this one should tell its libraries apart."""
    roles = _roles(table, source, alone)
    problems, rows = Problems(), len(table)
    library = unnamed = constant(UNNAMED, rows)
    counts = None
    # Hashing the species takes as long as all the rest.
    with ThreadPoolExecutor(min(2, pa.cpu_count())) as pool:
        labels = pool.submit(lambda: [table.spellings(name) for name in roles.species])
        with problems.gathering():
            library = table.spellings(roles.library) if roles.library else library
        with problems.gathering():
            counts = read_counts(table, roles.count) if roles.count else None
    pieces: list[Coded] = []
    with problems.gathering():
        pieces = labels.result()

    blank = ["", *(source.missing_values or [])]
    absent = {name: piece.among(blank) for name, piece in zip(roles.species, pieces, strict=False)}
    absent |= {roles.library: library.among(blank)} if roles.library and library is not unnamed else {}
    absent |= {roles.count: np.isnan(counts)} if roles.count and counts is not None else {}
    with problems.gathering():
        complete = complete_rows(table, absent, source.missing == "drop")
    problems.raise_any()

    tally = Tally(library, _combine(pieces, rows), counts).keep(complete)
    tally, table = tally._replace(library=without_unused(tally.library)), table.keep(complete)
    table.notes.append(_describe(roles))
    allowed = source.duplicates == "sum" or has_clonotypes(table)
    tally = sum_repeats(table, (roles.species or table.names)[0], tally, allowed)
    if counts is None and len(tally.library.codes) == len(table) > 1 and not source.columns.declined("count"):
        raise InputError(
            f"{table.where}: no column of counts, and no species comes twice in a library. Name the column "
            "with columns: {count: NAME}, or confirm that each row is one read with columns: {count: null}."
        )
    return replace(without_summary_rows(tally, table.notes), labelled=bool(roles.species))


def _roles(table: Table, source: Input, alone: bool) -> Roles:
    problems, clonotypes = Problems(), has_clonotypes(table)
    library = count = None
    species: list[str] = []
    with problems.gathering():
        library = column_for(table, source, "library", names.LIBRARY)
    with problems.gathering():
        count = column_for(table, source, "count", names.CLONOTYPE_COUNT if clonotypes else names.COUNT)
    for name in source.columns.species or []:
        with problems.gathering():
            species.append(table.require(name, "columns.species"))
    if not source.columns.species and not source.columns.declined("species"):
        with problems.gathering():
            species = _usual_species(table, source, library, count)
    problems.raise_any()

    roles = Roles(library, species, count)
    Problems(_doubts(table, source, roles, alone)).raise_any()
    return roles


def _doubts(table: Table, source: Input, roles: Roles, alone: bool) -> Iterator[str]:
    """Reasons to think that a column which seems absent is there under another name."""
    taken: list[str | None] = [name for name in (roles.library, roles.count, *roles.species) if name]
    if len(set(taken)) < len(taken):
        yield f"{table.where}: one column has two roles under columns."
    if not roles.count and not roles.species:
        yield f"{table.where}: without species, a column of counts is needed: columns: {{count: NAME}}."
    one_row_per_sequence = has_clonotypes(table) and table.find("sequence_id", "barcode")
    if roles.species and not (roles.count or source.columns.declined("count") or one_row_per_sequence):
        if normalised := list(filter(names.NORMALISED.search, table.names)):
            yield f"{table.where}: no column of raw counts, only {listing(normalised)}. {WHY_RAW_COUNTS}"
        elif numeric := other_numbers(table, taken):
            yield (
                f'{table.where}: no column "count", but there are numbers in {listing(numeric)}. '
                "Name the raw counts with columns: {count: NAME}, "
                "or say that each row is one read with columns: {count: null}."
            )
    if alone and not (roles.library or source.columns.declined("library") or has_clonotypes(table)):
        groupings = [
            name for name in table.names[:50] if name not in taken and _could_be_library(table, name)
        ]
        if groupings:
            yield (
                f'{table.where}: no column "library", but {listing(groupings)} could be it. Name it with '
                "columns: {library: NAME}, or say that the file is one library with columns: {library: null}."
            )


def _usual_species(table: Table, source: Input, library: str | None, count: str | None) -> list[str]:
    if has_clonotypes(table) and not table.find("species", "clonotype"):
        choices = list(filter(None, map(table.find, names.CLONOTYPE)))
        raise InputError(
            f"{table.where}: say what makes a clonotype, as in columns: {{species: {choices[0]}}}. "
            f"The file has {listing(choices)}; a list, such as the junction with its V and J genes, "
            "joins several columns."
        )
    if found := column_for(table, source, "species", species_names(table)):
        genus = table.find("genus")
        # An epithet such as alba recurs in many genera.
        epithets = (
            genus
            and found == table.find("species")
            and matches(table.text(found).values, r"^[a-z-]+$").mean() > 0.5
        )
        return [genus, found] if genus and epithets else [found]
    # One library's counts, labelled by their first column.
    if count and not library and table.names[0] != count:
        return [table.names[0]]
    raise InputError(
        f'{table.where}: no column "species" among {listing(table.names, 12)}. '
        "Name it with columns: {species: NAME}."
    )


def _could_be_library(table: Table, name: str) -> bool:
    if names.is_annotation(name) or name == table.find(*names.LINEAGE):
        return False
    labels = table.text(name)
    return 1 < len(labels.values) <= len(table) / 2 and not labels.among([""]).any()


def _combine(pieces: list[Coded], rows: int) -> Coded:
    if len(pieces) == 1:
        return pieces[0]
    if not pieces:
        return serial_numbers(rows)
    joined = pc.binary_join_element_wise(*(piece.values.take(piece.codes) for piece in pieces), " | ")
    return encode(pa.chunked_array([joined]))


def _describe(roles: Roles) -> str:
    return (
        (f"Libraries are in column {quote(roles.library)}" if roles.library else "The file is one library")
        + (f", species in {listing(roles.species)}" if roles.species else ", species have no labels")
        + (f", and counts in {quote(roles.count)}." if roles.count else ", and each row is one read.")
    )
