"""The S, T and Y of mapped peptides, and the prediction rows on which they fall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Floats, Indexes, encode, numbers_of
from lmphos.errors import InputError
from lmphos.peptides.mapping import MAX_PLACES, Mapping
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import SITE_RESIDUES, SiteLayout

_PADDING = 4


class SiteIndex:
    """Finds sites in a Predictions table that is in the FASTA's order, and then by position."""

    def __init__(self, predictions: pa.Table, proteome: Proteome) -> None:
        codes, names = encode(predictions["protein"])
        numbers = np.array([proteome.index[name] for name in names.to_pylist()], np.int64)
        self.protein = numbers[codes]
        self._keys = np.r_[self.protein << 32 | predictions["position"].to_numpy(), 1 << 62]

    def find(self, protein: Indexes, position: Indexes) -> Indexes:
        """The row of each site, or -1."""
        keys = protein << 32 | position
        rows = np.searchsorted(self._keys, keys)
        return np.where(self._keys[rows] == keys, rows, -1)


@dataclass(frozen=True)
class PeptideSites:
    """A *peptide site* is one S, T or Y of one entry of a Mapping, numbered as in `layout`.

    The PSMs of an entry share it, so whatever is summed here need not be summed for each of the
    thousands of proteins that may hold the peptide.
    """

    mapping: Mapping
    predictions: pa.Table
    index: SiteIndex
    layout: SiteLayout
    # Pairs of a peptide site and a row of `predictions` on which it falls, sorted by the first
    site: Indexes
    row: Indexes

    @classmethod
    def of(cls, mapping: Mapping, predictions: pa.Table) -> "PeptideSites":
        layout = SiteLayout.of(mapping.peptides, _PADDING)
        if (layout.counts * mapping.n_places).sum() > 2 * MAX_PLACES:
            raise InputError(
                f"the peptides' S, T and Y fall on the FASTA over {2 * MAX_PLACES:,} times, which "
                "is the limit; use a less redundant FASTA"
            )
        index = SiteIndex(predictions, mapping.proteome)
        site, place = mapping.places_of(layout.owners)
        row = index.find(mapping.protein[place], mapping.start[place] + layout.positions[site])
        return cls(mapping, predictions, index, layout, site[row >= 0], row[row >= 0])

    def __len__(self) -> int:
        return len(self.layout.offsets)

    @cached_property
    def residue(self) -> Indexes:
        """0 for S, 1 for T and 2 for Y."""
        return np.searchsorted(list(SITE_RESIDUES.encode()), self.layout.residues)

    def probabilities(self) -> Floats:
        """The mean prediction over each peptide site's places. NaN where it has none."""
        values = numbers_of(self.predictions["probability"])[self.row]
        counts = np.bincount(self.site, minlength=len(self))
        return np.bincount(self.site, values, len(self)) / np.where(counts, counts, np.nan)
