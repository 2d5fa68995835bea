"""Keys that say where a species study's counts are and how to read them."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from hdpkit.tables.settings import ColumnRoles, Label, Labels, TableSource

FASTA_SUFFIXES = (".fa", ".fas", ".fasta", ".fna", ".ffn", ".fsa", ".seq")


class Columns(ColumnRoles):
    library: Label | None = Field(None, description="Library or sample; null if a file is one library.")
    species: Labels | None = Field(
        None,
        description="Species, gene or clonotype, or a list of columns that define it together; "
        "null for a bare list of counts.",
    )
    count: Label | None = Field(None, description="Number of reads; null if each row is one read.")
    frequency: Label | None = Field(
        None, description="In a histogram, the number of species with that count."
    )


class Input(TableSource):
    data: Path | list[Path] | dict[Label, Path] = Field(
        description="A file, a list of files, or a mapping of library name to file."
    )
    columns: Columns = Field(
        default_factory=lambda: Columns.parse({}), description="Which column plays which role."
    )
    layout: Literal["long", "species_in_rows", "species_in_columns", "histogram"] | None = Field(
        None, description="Shape of the table, where it cannot be told."
    )
    libraries: Labels | None = Field(
        None, description="The libraries to use, in the order in which to show them."
    )
    ignore: Labels = Field([], description="Libraries, species or columns of a wide table to leave out.")
    duplicates: Literal["refuse", "sum"] = Field(
        "refuse", description="What to do when a table of counts has a species twice in one library."
    )
    missing: Literal["refuse", "drop"] = Field(
        "refuse", description="What to do with a row that has no library, species or count."
    )
    shared_labels: bool | None = Field(
        None,
        description="Whether a label means the same species in every library. "
        "Needed when several files number their species, as in OTU_1.",
    )
    library_pattern: str | None = Field(
        None, description="Regular expression whose one group takes the library from a read's name."
    )
    library_table: Path | None = Field(
        None, description="Table of two columns: a read's name and its library."
    )
    singlets: Literal[False] | Path | None = Field(
        None,
        description="FASTA file of the reads that an ACE assembly left over, or false if there were none. "
        "By default the .singlets file beside it.",
    )
    identity: float = Field(0.95, ge=0.8, le=1, description="Identity at which cd-hit-est joins raw reads.")
    overlap: float | None = Field(
        None,
        gt=0,
        le=1,
        description="Share of the shorter raw read that must align. By default identity is over all of it.",
    )

    @field_validator("data", mode="before")
    @classmethod
    def _names_files(cls, data: object) -> object:
        paths = list(data.values()) if isinstance(data, dict) else data if isinstance(data, list) else [data]
        if not paths or not all(path and isinstance(path, str | Path) for path in paths):
            raise ValueError("give a file, a list of files, or a mapping of library name to file.")
        return data

    @field_validator("library_pattern")
    @classmethod
    def _has_one_group(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and re.compile(pattern).groups != 1:
                raise ValueError("put one pair of brackets around the library's name, as in '^([^_]+)_'.")
        except re.error as error:
            raise ValueError(f"not a regular expression ({error}).") from None
        return pattern

    def singlets_of(self, assembly: Path) -> Path | None:
        if self.singlets is not None:
            return self.singlets or None
        if ".ace" not in assembly.name:
            return None
        beside = assembly.with_name(".singlets".join(assembly.name.rsplit(".ace", 1)))
        return beside if beside.is_file() else None

    def files(self) -> list[Path]:
        others = [self.library_table, *map(self.singlets_of, self.tables())]
        return list(dict.fromkeys([*self.tables(), *filter(None, others)]))

    def needs_preparation(self) -> bool:
        """Whether the files are raw reads, which must be clustered first."""
        return all(path.name.lower().removesuffix(".gz").endswith(FASTA_SUFFIXES) for path in self.tables())
