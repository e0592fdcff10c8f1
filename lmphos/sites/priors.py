"""The sequence prior of a peptide's sites, as log odds on one scale for S, T and Y."""

import numpy as np
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, Indexes, numbers_of
from lmphos.proteins.sites import SITE_RESIDUES, SiteLayout, byte_table
from lmphos.sites.peptide_sites import PeptideSites
from lmphos.sites.placements import logit

# For S, T and Y. A file of few confident sites is taken for the usual metal-affinity enrichment,
# with the weight of this many sites.
_USUAL_SHARES = np.array([0.86, 0.125, 0.015])
_USUAL_FACTORS = np.array([1.2, 0.8, 0.3])
_USUAL_SITES = 50
# For a peptide outside the FASTA: before any other residue, and before a proline
_UNPREDICTED = np.array([[0.15, 0.5], [0.08, 0.35], [0.15, 0.15]])
# Log odds for what the peptide shows and the protein cannot, fitted by `benchmarks.localization
# --fit`. A phosphate hinders trypsin, so it follows a missed cleavage and seldom starts a peptide.
CONTEXT_LOG_ODDS = {
    "before a proline": 0.3,
    "first residue": -0.4,
    "second residue": -0.7,
    "1 after a missed cleavage": 0.8,
    "2 after a missed cleavage": 0.9,
    "3 after a missed cleavage": 0.2,
}
_IS_BASIC = byte_table("KR")


def context_features(layout: SiteLayout) -> list[Flags]:
    """For each site of these peptides, in the order of CONTEXT_LOG_ODDS."""
    text, at = layout.text, layout.offsets
    tryptic = _IS_BASIC[text[layout.starts + layout.lengths - 1]][layout.owners]
    return [
        text[at + 1] == ord("P"),
        *(tryptic & (layout.positions == position) for position in (1, 2)),
        *(tryptic & _IS_BASIC[text[at - n]] & (text[at - n + 1] != ord("P")) for n in (1, 2, 3)),
    ]


class Prior:
    def __init__(self, sites: PeptideSites) -> None:
        self._sites = sites
        layout = sites.layout
        context = context_features(layout)
        before_proline = context[0].astype(int)
        predicted = sites.probabilities()
        known = np.where(
            np.isnan(predicted), _UNPREDICTED[sites.residue, before_proline], predicted
        )
        self.log_odds = logit(np.clip(known, 1e-4, 1 - 1e-4))
        for flags, log_odds in zip(context, CONTEXT_LOG_ODDS.values(), strict=True):
            self.log_odds += flags * log_odds

        proteins, table = sites.index.protein, sites.predictions
        residues = pc.index_in(table["residue"], pc.cast(list(SITE_RESIDUES), "string")).to_numpy()
        n_proteins = len(sites.mapping.proteome.proteins)
        self._expected = np.bincount(
            proteins * 3 + residues, numbers_of(table["probability"]), n_proteins * 3
        ).reshape(-1, 3)
        self._first_row = np.full(len(sites), -1)
        self._first_row[sites.site[::-1]] = sites.row[::-1]

    def residue_factors(self, confident: Indexes) -> Floats:
        """By how much to multiply the odds of S, T and Y, given one file's confident peptide sites.

        factor = observed sites / predicted sites in the same proteins, each shrunk to the usual.
        """
        confident = np.unique(confident)
        confident = confident[self._first_row[confident] >= 0]
        rows, first = np.unique(self._first_row[confident], return_index=True)
        observed = np.bincount(self._sites.residue[confident[first]], minlength=3)
        expected = self._expected[np.unique(self._sites.index.protein[rows])].sum(axis=0)
        expected = expected * len(rows) / max(expected.sum(), 1e-12)
        usual = _USUAL_SITES * _USUAL_SHARES
        return (observed + usual) / (expected + usual / _USUAL_FACTORS)
