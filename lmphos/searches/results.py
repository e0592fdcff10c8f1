"""What reading search results gives, and every later step takes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Indexes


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
    # `search` as it was read, and then what later steps did with this file
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def search(self) -> str:
        """Files that share one FDR share this name. In tables of version 1, none do."""
        return self.details.get("search", {}).get("name", self.source)


@dataclass
class Results:
    psms: pa.Table  # `tables.psms.PSMS`
    site_rows: pa.Table  # SITE_ROWS
    files: list[FileSummary]
    fdr: float

    @property
    def searches(self) -> dict[str, list[FileSummary]]:
        searches: dict[str, list[FileSummary]] = {}
        for file in self.files:
            searches.setdefault(file.search, []).append(file)
        return searches

    @property
    def decoy_prefixes(self) -> set[str]:
        """Those that the user named when the files were read."""
        return {file.details.get("search", {}).get("decoy_prefix") for file in self.files} - {None}

    def search_numbers(self, rows: pa.Table) -> Indexes:
        """For rows with a `source`: the place of each one's search in `searches`."""
        numbers = {name: number for number, name in enumerate(self.searches)}
        by_file = np.array([numbers[file.search] for file in self.files], np.int64)
        return by_file[self.file_numbers(rows)]

    def file_numbers(self, rows: pa.Table) -> Indexes:
        sources = pa.array([file.source for file in self.files], pa.string())
        return pc.index_in(rows["source"], sources).to_numpy().astype(np.int64)
