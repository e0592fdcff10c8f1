"""The sites that each PSM's phosphates could be on, as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lmphos.columns.arrays import Flags, Floats, Indexes, expand, flags_of, numbers_of, owners_in
from lmphos.errors import InputError
from lmphos.searches.psms import (
    count_phosphates,
    fails_localization_score,
    passes_localization_score,
)
from lmphos.sites.peptide_sites import PeptideSites

MAX_CANDIDATES = 500
_PSMS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Candidates:
    """One element for each S, T and Y of each phosphorylated PSM, in that order."""

    # For each PSM
    first: Indexes
    count: Indexes
    n_phosphates: Indexes
    has_other_places: Flags  # the search allowed a phosphate on another of its residues
    is_placement: Flags  # its one probability is that of all its phosphates together
    # For each candidate
    psm: NDArray[np.int32]
    site: NDArray[np.int32]  # the peptide site
    probability: Floats  # the engine's, or NaN
    assigned: Flags
    listed: Flags  # the file counts it among the possible sites
    passes: Flags  # a score that is no probability counts as localized
    fails: Flags  # such a score is given, and falls short

    @classmethod
    def of(cls, psms: pa.Table, sites: PeptideSites) -> "Candidates":
        layout, entry = sites.layout, sites.mapping.entry
        counts = layout.counts
        n_phosphates = np.minimum(count_phosphates(psms), counts[entry])
        # A PSM whose phosphate was put on another residue may have candidates all the same.
        is_listed = pc.list_value_length(psms["candidates"]).fill_null(0).to_numpy() > 0
        count = np.where((n_phosphates > 0) | is_listed, counts[entry], 0)
        if count.max(initial=0) > MAX_CANDIDATES:
            row = psms.slice(count.argmax(), 1).to_pylist()[0]
            raise InputError(
                f"{row['source']}, row {row['source_row']}: a phosphopeptide with {count.max():,} "
                f"S, T and Y is over the limit of {MAX_CANDIDATES}"
            )
        first, first_site = np.cumsum(count) - count, (np.cumsum(counts) - counts)[entry]
        psm, site = (part.astype(np.int32) for part in expand(first_site, count))
        probability = np.full(len(psm), np.nan)
        assigned, listed, passes, fails = np.zeros((4, len(psm)), bool)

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
            fails[slots] = fails_localization_score(pa.table(batch))[kept]
            done += len(chunk)
        has_other_places = numbers_of(psms["n_other_places"]) > 0
        is_placement = flags_of(pc.equal(psms["localization_kind"], "placement"))
        of_psms = first, count, n_phosphates, has_other_places, is_placement
        return cls(*of_psms, psm, site, probability, assigned, listed, passes, fails)

    @cached_property
    def is_only_place(self) -> Flags:
        """For each candidate: the sequence settles it, and the tool gave no number against."""
        is_full = (self.count == self.n_phosphates) & ~self.has_other_places
        return is_full[self.psm] & np.isnan(self.probability) & ~self.fails

    def blocks(self) -> Iterator[tuple[int, Indexes, Indexes]]:
        """For each shape of PSM: its phosphates, its PSMs, and their candidates, a column each."""
        shape = (self.count * (MAX_CANDIDATES + 1) + self.n_phosphates).astype(np.int32)
        order = np.argsort(shape, kind="stable")
        order = order[self.count[order] > 0]
        for psms in np.split(order, np.flatnonzero(np.diff(shape[order])) + 1):
            if len(psms):
                slots = np.arange(self.count[psms[0]])[:, None] + self.first[psms]
                yield int(self.n_phosphates[psms[0]]), psms, slots
