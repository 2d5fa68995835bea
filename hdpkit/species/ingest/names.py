"""What programs and people call the columns and rows of a table of counts."""

import re

from hdpkit.tables.labels import header_key

# Lists are in order of preference, and are matched whatever the letter case and spacing.
LIBRARY = [
    *("library", "library_id", "library_name", "lib", "sample", "sample_id", "sample_name", "repertoire_id"),
    *("site", "site_id", "plot", "plot_id", "station", "assemblage", "community", "group"),
]
SPECIES = [
    *(
        "species",
        "species_id",
        "species_name",
        "scientific_name",
        "gene_id",
        "gene",
        "otu_id",
        "otu",
        "asv_id",
    ),
    *("asv", "zotu", "feature_id", "feature", "taxon", "taxa", "cluster_id", "cluster", "contig", "unigene"),
    *("transcript_id", "transcript", "target_id", "clonotype", "gene_name", "gene_symbol", "symbol", "genes"),
]
COUNT = [
    *("count", "counts", "read_count", "reads", "num_reads", "n_reads", "raw_count", "abundance"),
    *("individuals", "ests", "n"),
]
OTU = ["otu_id", "otu", "asv_id", "asv", "zotu", "feature_id"]
CLONOTYPE = [
    *(
        "clone_id",
        "junction_aa",
        "junction",
        "cdr3_aa",
        "cdr3_nt",
        "cdr3",
        "aaSeqCDR3",
        "nSeqCDR3",
        "amino_acid",
    ),
]
CLONOTYPE_COUNT = ["duplicate_count", "clones", "clone_count", "templates", *COUNT]
HISTOGRAM_COUNT = [
    "expression_level",
    "times_seen",
    "times",
    "multiplicity",
    "copies",
    *COUNT,
    "frequency",
    "j",
]
HISTOGRAM_FREQUENCY = [
    *("genes", "n_genes", "number_of_genes", "n_species", "num_species", "number_of_species"),
    *("distinct_reads", "frequency", "freq", "n_j", "f_j"),
]
LINEAGE = ["taxonomy", "consensus_lineage", "lineage", "phylum", "genus", "chr", "chromosome", "strand"]
KNOWN = [*LIBRARY, *SPECIES, *COUNT, *CLONOTYPE, *CLONOTYPE_COUNT, *HISTOGRAM_COUNT, *HISTOGRAM_FREQUENCY]

# The patterns below match a whole name from `header_key`.
TOTAL = r"(grand|row|col|column)?(totals?|sums?)(reads|counts?|abundance)?|gesamt|summe"
_ANNOTATION = re.compile(
    rf"{TOTAL}|chr|chrom|chromosome|seqnames?|(gene|tx|transcript|cds|chrom)(start|end)|position|size|strand|width|(gene|transcript|eff|effective|seq)?length"
    r"|gc(content|percent)?|(entrez|ncbi|tax|taxon|gene|otu|read|row)?(gene)?id|entrez(gene)?|index|rownames"
    r"|read|(base)?mean|average|median|rank|confidence|label|num(otus|asvs)|richness|remarks?|notes?|comments?"
    r"|description|lat(itude)?|lon(g|gitude)?|elevation|altitude|depth|year|month|day|date|area|replicate"
    r"|tpm|fpkm|rpkm|cpm|proportion|percent(age)?|fraction|log2?(fc|foldchange)|pvalue|padj|fdr"
)
_ANNOTATION_SUFFIX = re.compile(r"[ _.(](id|length|len|bp|position)\)?$", re.IGNORECASE)
NORMALISED = re.compile(r"(?<![a-z])(tpm|fpkm|rpkm|cpm)(?![a-z0-9])", re.IGNORECASE)

# These match a label, in the syntax that Arrow shares with Python.
TOTAL_ROW = r"(?i)^((grand |column )?(totals?|sum)( reads| counts?)?|gesamt|summe):?$"
UNASSIGNED_ROW = (
    r"^((__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_[A-Z]\w+|(?i:unassigned|unmapped)|\*)$"
)
SERIAL_PREFIX = (
    r"(z?otu|asv|sv|cluster|contig|cl|denovo|uniq|unigene|clone|clonotype|seq|swarm|morpho(species)?)"
)
SERIAL_LABEL = rf"(?i)^({SERIAL_PREFIX}[ _.-]?\d+(;size=\d+;?)?|TRINITY_DN\d+.*|(MSTRG|STRG|CUFF)\.[\d.]+)$"
SPECIES_LABEL = (
    rf"^((?i:{SERIAL_PREFIX}|gene|sp|species|taxon)[ _.-]?\d+|(ENS[A-Z]*|FBgn|WBGene|[NX][MR]_)\d+(\.\d+)?"
    r"|AT\dG\d+|[ACGT]{30,}|[0-9a-f]{32}|[dk]__.*)$"
)
BINOMIAL = r"^[A-Z][a-z]{2,}[ ._][a-z]{3,}"
LIBRARY_LABEL = (
    r"(?i)(^|[^a-z])(site|plot|sample|library|lib|station|transect|quadrat|rep)([^a-z]|$)"
    r"|^[SED]RR\d+|\.[bs]am$"
)
DATE_LABEL = r"^(\d{1,2}[-.]\s?(Mar|Mrz|Sep|Sept|Oct|Okt|Dec|Dez)|\d{4}-(03|09|10|12)-\d\d)$"
LABEL_KEYS = {header_key(name) for name in (*LIBRARY, *SPECIES, *LINEAGE)}


def is_annotation(name: str) -> bool:
    """Whether a column of this name describes its row, even where it holds whole numbers."""
    return bool(_ANNOTATION.fullmatch(header_key(name)) or _ANNOTATION_SUFFIX.search(name))
