"""A table of sites laid along its proteins' sequences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, Indexes, encode, flags_of, is_fraction, numbers_of
from lmphos.columns.text import text_column
from lmphos.errors import InputError
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import SiteLayout
from lmphos.schemas.predictions import WINDOW_FLANK


@dataclass(frozen=True)
class ProteinSites:
    """The arrays have an element for each site of `layout`, even one that the table lacks."""

    layout: SiteLayout
    site: Indexes  # for each row of the table
    probability: Floats
    n_psms: Floats  # at least 1 where the search put a phosphate
    ms_probability: Floats
    has_evidence: bool  # here or in the rest of the study

    @classmethod
    def of(cls, sites: pa.Table, proteome: Proteome, evidence: bool) -> "ProteinSites":
        codes, names = encode(sites["protein"])
        proteins = [proteome.proteins[proteome.index[name]] for name in names.to_pylist()]
        layout = SiteLayout.of([protein.sequence for protein in proteins], WINDOW_FLANK)
        site = _find(sites, codes, layout)

        def spread(values: Floats) -> Floats:
            everywhere = np.zeros(len(layout.offsets))
            everywhere[site] = values
            return everywhere

        columns = numbers_of(sites["probability"]), *_evidence_of(sites)
        probability, n_psms, ms_probability = map(spread, columns)
        return cls(layout, site, probability, n_psms, ms_probability, evidence)

    @cached_property
    def observed(self) -> Flags:
        return self.n_psms > 0

    def sites_between(self, starts: Indexes, ends: Indexes) -> tuple[Indexes, Indexes]:
        """For a stretch of text around each site: its range of sites within the same protein."""
        first, last = self._protein_ranges
        before = self._sites_before
        return (
            np.maximum(before.take(starts, mode="clip"), first),
            np.minimum(before.take(ends, mode="clip"), last),
        )

    def sum_of_others(self, values: Floats | Flags, ranges: tuple[Indexes, Indexes]) -> Floats:
        totals = np.r_[0.0, np.cumsum(values)]
        return np.maximum(totals[ranges[1]] - totals[ranges[0]] - values, 0)

    def in_protein(self, values: Floats | Flags) -> Floats:
        return self.sum_of_others(values, self._protein_ranges)

    @cached_property
    def nearest_observed(self) -> Indexes:
        """The closest other observed site of the same protein, or -1."""
        offsets, owners = self.layout.offsets, self.layout.owners
        seen = np.r_[-1, np.flatnonzero(self.observed), -1]
        n_up_to = np.cumsum(self.observed)
        sides = np.stack([seen[n_up_to - self.observed], seen[n_up_to + 1]])
        sides[owners[sides] != owners] = -1
        distances = np.where(sides < 0, np.inf, abs(offsets[sides] - offsets))
        return np.where(distances[0] <= distances[1], *sides)

    @cached_property
    def _protein_ranges(self) -> tuple[Indexes, Indexes]:
        counts, owners = self.layout.counts, self.layout.owners
        ends = np.cumsum(counts)
        return (ends - counts)[owners], ends[owners]

    @cached_property
    def _sites_before(self) -> Indexes:
        is_site = np.zeros(len(self.layout.text) + 1, np.int32)
        is_site[self.layout.offsets + 1] = 1
        return np.cumsum(is_site, dtype=np.int32)


def has_evidence(sites: pa.Table) -> bool:
    return any(values.any() for part in sites.to_batches() for values in _evidence_of(part))


def _evidence_of(sites: pa.Table | pa.RecordBatch) -> tuple[Floats, Floats]:
    """Each row's PSMs and localization probability, with 0 for none."""
    n_psms, probability = (
        np.nan_to_num(numbers_of(sites[name]))
        if name in sites.column_names
        else np.zeros(len(sites))
        for name in ("n_psms", "ms_probability")
    )
    if (n_psms < 0).any() or (probability < 0).any() or (probability > 1.001).any():
        raise InputError("the sites have an impossible n_psms or ms_probability")
    if "ms_status" in sites.column_names:
        # A table of sites names them without counting PSMs.
        named = flags_of(pc.is_in(sites["ms_status"], pa.array(["localized", "unscored"])))
        n_psms = np.maximum(n_psms, named)
    return n_psms, probability


def _find(sites: pa.Table, owners: Indexes, layout: SiteLayout) -> Indexes:
    """Each row's site in the layout, after a check that the table and the FASTA agree."""
    site = layout.find(owners, sites["position"].fill_null(0).to_numpy())
    agrees = site >= 0
    if agrees.all():
        windows = text_column(layout.windows(WINDOW_FLANK)).take(site)
        agrees = flags_of(pc.equal(sites["window"], windows))
    for faulty, fault in [
        (~agrees, "does not match the FASTA: were the sites made from another one?"),
        (np.bincount(site + 1)[site + 1] > 1, "has several rows; a site must have one"),
        (~is_fraction(sites["probability"]), "has no probability from 0 to 1"),
    ]:
        if faulty.any():
            row = sites.slice(faulty.argmax(), 1).to_pylist()[0]
            raise InputError(f"position {row['position']} of {row['protein']} {fault}")
    return site
