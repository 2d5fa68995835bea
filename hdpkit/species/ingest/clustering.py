"""Raw reads, clustered all together by cd-hit-est so that a cluster means the same in every library."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from hdpkit.errors import InputError
from hdpkit.species.ingest.est import cluster_members, libraries_of_reads, read_fasta, tally_reads
from hdpkit.species.ingest.part import Part, library_names
from hdpkit.species.ingest.settings import Input
from hdpkit.tables.files import read_bytes, reading
from hdpkit.tables.messages import Problems, counted, listing

CLUSTERS = "clusters.clstr"
SUMMARY = "reads.json"
# cd-hit-est passes over shorter reads without a word.
SHORTEST_READ = 11
NOT_A_BASE = re.compile(r"[^ACGTRYKMSWBDHVNX]")
# The word length that CD-HIT's authors advise from each identity upwards.
WORD_LENGTHS = {0.95: 10, 0.9: 8, 0.88: 7, 0.85: 6, 0.8: 5}


def prepare(source: Input, folder: Path, threads: int = 1) -> None:
    """Cluster the reads of all libraries into `folder`.

    One thread is used whatever `threads` allows: with more, cd-hit-est puts some reads in other clusters.
    """
    program = shutil.which("cd-hit-est")
    if program is None:
        raise InputError(
            "Raw FASTA reads are clustered by cd-hit-est, which is not on the PATH. Install it (apt install "
            "cd-hit, or conda install -c bioconda cd-hit), or give a table of counts under data."
        )
    reads, notes = _pool(source)
    libraries = sorted({library for _, library, _ in reads})
    number = {library: index for index, library in enumerate(libraries)}
    pooled = folder / "pooled.fasta"
    with pooled.open("w", encoding="utf-8") as stream:
        # Clustering is greedy, so the order of files and reads must not reach it.
        stream.writelines(f">{number[library]}|{name}\n{bases}\n" for bases, library, name in sorted(reads))
    word = next(length for identity, length in WORD_LENGTHS.items() if source.identity >= identity)
    options = {
        "-i": pooled.name,
        "-o": "clusters",
        "-c": source.identity,
        "-n": word,
        "-d": 0,
        "-M": 0,
        "-T": 1,
    }
    if source.overlap:
        options |= {"-G": 0, "-aS": source.overlap}
    command = [program, *(str(part) for option in options.items() for part in option)]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode:
        raise InputError(
            f"cd-hit-est failed with status {run.returncode}: {' '.join(run.stderr.split())[-300:]}"
        )
    pooled.unlink()
    notes.append(f"Clustered all libraries together with cd-hit-est at {source.identity:.1%} identity.")
    summary = {"libraries": libraries, "reads": len(reads), "notes": notes}
    (folder / SUMMARY).write_text(json.dumps(summary), encoding="utf-8")


def _pool(source: Input) -> tuple[list[tuple[str, str, str]], list[str]]:
    """Bases, library and name of every read; and notes."""
    problems, pooled, notes = Problems(), [], []
    for library, path in library_names(source):
        with problems.gathering(), reading(path):
            reads = [
                (name, bases.upper().replace("U", "T").replace("-", "")) for name, bases in read_fasta(path)
            ]
            if odd := [name for name, bases in reads if NOT_A_BASE.search(bases)]:
                raise InputError(f"{path}: the reads {listing(odd, 3)} hold letters that are no nucleotides.")
            if any(";size=" in name for name, _ in reads):
                raise InputError(
                    f"{path}: these reads were dereplicated (;size=). Give every read, or a table of counts."
                )
            long = [read for read in reads if len(read[1]) >= SHORTEST_READ]
            short = f", less {len(reads) - len(long):,} too short to cluster" * (len(long) < len(reads))
            notes.append(f"Read {path} as FASTA: {counted(len(reads), 'read')}{short}.")
            libraries = libraries_of_reads([name for name, _ in long], path, source, notes) or [
                library
            ] * len(long)
            pooled += [(bases, own, name) for (name, bases), own in zip(long, libraries, strict=True) if own]
    problems.raise_any()
    return pooled, notes


def read_prepared(folder: Path) -> Part:
    summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
    reads, clusters = cluster_members(read_bytes(folder / CLUSTERS), folder / CLUSTERS)
    if len(reads) != summary["reads"]:
        raise InputError(
            f"cd-hit-est clustered {len(reads):,} of {summary['reads']:,} reads. Are some very long?"
        )
    libraries = [summary["libraries"][int(read.partition("|")[0])] for read in reads]
    return Part(tally_reads(libraries, clusters), summary["notes"])
