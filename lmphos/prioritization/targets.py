"""For each site, a protease and the peptide of it that a mass spectrometer could see."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Indexes
from lmphos.columns.text import strings_of
from lmphos.peptides.digestion import PROTEASES, TRYPSIN, find_cuts, peptides_around, residues_of
from lmphos.proteins.sites import SiteLayout, byte_table

SHORTEST, LONGEST = 7, 30

_ONE_MISSED = ((0, 0), (1, 0), (0, 1))
# Phosphates hinder trypsin, so its peptides with a missed cleavage come before another protease's.
_ATTEMPTS = (
    *((TRYPSIN, missed) for missed in _ONE_MISSED),
    *((protease, missed) for missed in _ONE_MISSED for protease in PROTEASES[1:]),
    *((protease, missed) for protease in PROTEASES for missed in ((1, 1), (2, 0), (0, 2))),
)
_HAS_NO_MASS = byte_table("BXZ")


@dataclass(frozen=True)
class Targets:
    """For each site of a layout. `protease` is an index into PROTEASES, or -1 where none serves."""

    protease: Indexes
    starts: Indexes
    ends: Indexes

    @classmethod
    def of(cls, layout: SiteLayout) -> "Targets":
        chosen, starts, ends = np.full((3, len(layout.offsets)), -1)
        unknown = np.flatnonzero(_HAS_NO_MASS[layout.text])
        cuts = {protease: find_cuts(layout, protease) for protease in PROTEASES}
        lacking = np.arange(len(chosen))
        for protease, missed in _ATTEMPTS:
            start, end = peptides_around(layout, lacking, cuts[protease], *missed)
            fits = (end - start >= SHORTEST) & (end - start <= LONGEST)
            fits &= np.searchsorted(unknown, start) == np.searchsorted(unknown, end)
            found, lacking = lacking[fits], lacking[~fits]
            chosen[found] = PROTEASES.index(protease)
            starts[found], ends[found] = start[fits], end[fits]
        return cls(chosen, starts, ends)

    def columns(self, layout: SiteLayout, sites: Indexes) -> dict[str, pa.Array]:
        protease, starts, ends = self.protease[sites], self.starts[sites], self.ends[sites]
        none = protease < 0
        residues, _ = residues_of(layout.text, starts, ends)
        peptides = strings_of(residues, np.r_[0, np.cumsum(ends - starts)])
        position = starts - layout.starts[layout.owners[sites]] + 1
        return {
            "peptide": pc.if_else(none, None, peptides),
            "protease": pa.DictionaryArray.from_arrays(
                pa.array(protease.astype(np.int8), mask=none), [p.name for p in PROTEASES]
            ),
            "peptide_start": pa.array(position.astype(np.int32), mask=none),
        }
