"""The tables that a report shows, checked, and the counts that the page and MultiQC share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, encode, flags_of
from lmphos.columns.frames import group
from lmphos.errors import InputError
from lmphos.files.provenance import provenance_of
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.schemas.sites import MS_STATUSES, OBSERVED_STATUSES
from lmphos.searches.summaries import FileSummary, Summary

# The last stands for a null `ms_status`.
STATUSES = (*MS_STATUSES, "no evidence")


@dataclass
class Study:
    sites: pa.Table  # SITES
    psms: pa.Table | None
    candidates: pa.Table | None
    given_name: str | None = None

    def __post_init__(self) -> None:
        merged = {file.sha256 for file in self.files}
        rescored = {file.sha256 for file in files_of(self.psms)}
        if merged and rescored and not merged & rescored:
            raise InputError("the PSMs and the sites come from different search results")

    @cached_property
    def record(self) -> dict[str, Any]:
        return provenance_of(self.sites.schema)

    @cached_property
    def files(self) -> list[FileSummary]:
        return files_of(self.sites) or files_of(self.psms)

    @property
    def name(self) -> str:
        if self.given_name:
            return self.given_name
        if len(self.files) > 1:
            return f"{self.files[0].source} and {len(self.files) - 1:,} more"
        inputs = [file["name"] for file in self.record.get("inputs", [])]
        return self.files[0].source if self.files else next(iter(inputs), "sites")

    @cached_property
    def status(self) -> Indexes:
        """For each site, its place in STATUSES."""
        codes = pc.index_in(self.sites["ms_status"], pa.array([*MS_STATUSES, None]))
        if codes.null_count:
            raise InputError(f"ms_status must be null or one of {', '.join(MS_STATUSES)}")
        return codes.to_numpy()

    @property
    def observed(self) -> Flags:
        return self.status < len(OBSERVED_STATUSES)

    @cached_property
    def counted(self) -> Flags:
        """Every site but those of a shared group, which counts once, under its best status."""
        grouped = flags_of(pc.is_valid(self.sites["site_group"]))
        rows = np.flatnonzero(grouped)
        rows = rows[np.argsort(self.status[rows], kind="stable")]
        counted = ~grouped
        counted[rows[group(encode(self.sites["site_group"].take(rows))[0])[1]]] = True
        return counted

    @cached_property
    def counts(self) -> dict[str, dict[str, int]]:
        """By status, and then by residue."""
        columns = {}
        for letter in SITE_RESIDUES:
            chosen = self.counted & flags_of(pc.equal(self.sites["residue"], letter))
            columns[letter] = np.bincount(self.status[chosen], minlength=len(STATUSES))
        return {
            status: {letter: int(column[code]) for letter, column in columns.items()}
            for code, status in enumerate(STATUSES)
        }

    @cached_property
    def totals(self) -> dict[str, int]:
        totals = {"proteins": pc.count_distinct(self.sites["protein"]).as_py()}
        if not self.files and not self.observed.any():
            predicted = int(flags_of(self.sites["predicted"]).sum())
            return totals | {"S, T and Y": len(self.sites), "predicted sites": predicted}
        for status in OBSERVED_STATUSES:
            totals[f"{status} sites"] = sum(self.counts[status].values())
        totals["rescued sites"] = int((self.counted & flags_of(self.sites["rescued"])).sum())
        if self.files:
            totals["rows read"] = sum(file.rows_read for file in self.files)
            totals["rows accepted"] = sum(f.outcomes.get("accepted", 0) for f in self.files)
        return totals


def files_of(table: pa.Table | None) -> list[FileSummary]:
    summary = (
        None if table is None else Summary.from_json(provenance_of(table.schema).get("summary"))
    )
    return summary.files if summary else []
