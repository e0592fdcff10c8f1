"""The sites that each PSM's phosphates could be on, as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lmphos.errors import InputError
from lmphos.evidence.peptide_sites import PeptideSites
from lmphos.tables.arrays import Flags, Floats, Indexes, expand, flags_of, numbers_of, owners_in
from lmphos.tables.psms import count_phosphates, passes_localization_score

MAX_CANDIDATES = 500
_PSMS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Candidates:
    """One element for each S, T and Y of each phosphorylated PSM, in that order."""

    # For each PSM
    first: Indexes
    count: Indexes
    n_phosphates: Indexes
    # For each candidate
    psm: NDArray[np.int32]
    site: NDArray[np.int32]  # the peptide site
    probability: Floats  # the engine's, or NaN
    assigned: Flags
    listed: Flags  # the file counts it among the possible sites
    passes: Flags  # a score that is no probability counts as localized

    @classmethod
    def of(cls, psms: pa.Table, sites: PeptideSites) -> "Candidates":
        layout, entry = sites.layout, sites.mapping.entry
        counts = layout.counts
        n_phosphates = np.minimum(count_phosphates(psms), counts[entry])
        count = np.where(n_phosphates > 0, counts[entry], 0)
        if count.max(initial=0) > MAX_CANDIDATES:
            row = psms.slice(count.argmax(), 1).to_pylist()[0]
            raise InputError(
                f"{row['source']}, row {row['source_row']}: a phosphopeptide with {count.max():,} "
                f"S, T and Y is over the limit of {MAX_CANDIDATES}"
            )
        first, first_site = np.cumsum(count) - count, (np.cumsum(counts) - counts)[entry]
        psm, site = (part.astype(np.int32) for part in expand(first_site, count))
        probability = np.full(len(psm), np.nan)
        assigned, listed, passes = np.zeros((3, len(psm)), bool)

        site_at = np.full(len(layout.text), -1)
        site_at[layout.offsets] = np.arange(len(sites))
        done = 0
        for batch in psms.to_batches(_PSMS_AT_ONCE):
            chunk = batch["candidates"]
            given = chunk.flatten()
            rows = done + owners_in(chunk)
            offsets = np.clip(given.field("offset").to_numpy(), 0, layout.lengths[entry[rows]] + 1)
            found = site_at[layout.starts[entry[rows]] + offsets - 1]
            kept = (found >= 0) & (count[rows] > 0)
            slots = (first[rows] + found - first_site[rows])[kept]
            probability[slots] = numbers_of(given.field("probability"))[kept]
            assigned[slots] = flags_of(given.field("assigned"))[kept]
            listed[slots] = True
            passes[slots] = passes_localization_score(pa.table(batch))[kept]
            done += len(chunk)
        return cls(first, count, n_phosphates, psm, site, probability, assigned, listed, passes)

    def blocks(self) -> Iterator[tuple[int, Indexes, Indexes]]:
        """For each shape of PSM: its phosphates, its PSMs, and their candidates, a column each."""
        shape = (self.count * (MAX_CANDIDATES + 1) + self.n_phosphates).astype(np.int32)
        order = np.argsort(shape, kind="stable")
        order = order[self.count[order] > 0]
        for psms in np.split(order, np.flatnonzero(np.diff(shape[order])) + 1):
            if len(psms):
                slots = np.arange(self.count[psms[0]])[:, None] + self.first[psms]
                yield int(self.n_phosphates[psms[0]]), psms, slots
