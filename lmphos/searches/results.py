"""What reading search results gives, and every later step takes."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Indexes
from lmphos.columns.frames import categories
from lmphos.searches.summaries import FileSummary, Summary


@dataclass(frozen=True)
class ValueColumn:
    title: str
    run: str | None
    channel: str | None = None
    is_ratio: bool = False  # by its title
    is_from_design: bool = False  # only that shows the column to hold values


@dataclass(frozen=True)
class ValueTable:
    """The intensities or ratios in one table of sites."""

    source: str
    columns: list[ValueColumn]
    cells: pl.DataFrame  # `schemas.site_rows.SITE_VALUES`


@dataclass
class Results:
    psms: pa.Table  # `schemas.psms.PSMS`
    site_rows: pa.Table  # `schemas.site_rows.SITE_ROWS`
    files: list[FileSummary]
    fdr: float
    value_tables: list[ValueTable] = field(default_factory=list)

    @property
    def summary(self) -> Summary:
        return Summary(self.fdr, self.files)

    @property
    def searches(self) -> dict[str, list[FileSummary]]:
        return self.summary.searches

    @property
    def decoy_prefixes(self) -> set[str]:
        """Those that the user named when the files were read."""
        return {f.reading.decoy_prefix for f in self.files if f.reading and f.reading.decoy_prefix}

    def origins(self, rows: pa.Table) -> pl.DataFrame:
        """The `source` and the `search` of each of these rows, in the order of `files`."""
        names = {
            "source": [file.source for file in self.files],
            "search": [file.search for file in self.files],
        }
        files = {key: categories(pa.array(values, pa.string())) for key, values in names.items()}
        return pl.DataFrame(files)[self.file_numbers(rows)]

    def search_numbers(self, rows: pa.Table) -> Indexes:
        """For rows with a `source`: the place of each one's search in `searches`."""
        return self.origins(rows)["search"].to_physical().to_numpy().astype(np.int64)

    def file_numbers(self, rows: pa.Table) -> Indexes:
        if len(self.files) == 1:
            return np.zeros(len(rows), np.int64)
        sources = pa.array([file.source for file in self.files], pa.string())
        return pc.index_in(rows["source"], sources).to_numpy().astype(np.int64)
