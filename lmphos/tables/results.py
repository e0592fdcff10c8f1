"""What reading search results gives, and every later step takes."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

# The rows of a table of sites (MaxQuant's, FragPipe's, a plain list). They are not PSMs.
SITE_ROWS = pa.schema(
    [
        ("source", pa.string()),
        ("source_row", pa.int64()),
        ("run", pa.string()),
        ("proteins", pa.list_(pa.string())),
        ("positions", pa.list_(pa.int32())),  # as the file states them, one for each protein
        ("residue", pa.string()),
        ("peptide", pa.string()),  # the bare peptide or sequence window; null in a plain list
        ("offset", pa.int32()),  # of the site in `peptide`, 1-based
        ("n_phosphates", pa.int32()),
        ("probability", pa.float64()),
        ("is_decoy", pa.bool_()),
        ("is_contaminant", pa.bool_()),
        ("accepted", pa.bool_()),
    ]
)


@dataclass
class FileSummary:
    """What became of one file's rows: `rows_read` is the sum of `outcomes`."""

    source: str  # as in the tables' `source` column; unique among the files of one call
    sha256: str
    format: str
    rule: str  # by which rows were accepted, in words
    rows_read: int
    outcomes: dict[str, int]  # accepted, decoy, contaminant, above_fdr, unmapped, other reasons
    notes: dict[str, int] = field(default_factory=dict)  # counts that are no part of the sum
    is_site_table: bool = False
    is_dia: bool = False
    is_filtered: bool = False  # the tool wrote only what it had accepted
    shows_coverage: bool = True  # unphosphorylated peptides are listed too
    details: dict[str, Any] = field(default_factory=dict)  # what later steps did with this file


@dataclass
class Results:
    psms: pa.Table  # `tables.psms.PSMS`
    site_rows: pa.Table  # SITE_ROWS
    files: list[FileSummary]
    fdr: float
