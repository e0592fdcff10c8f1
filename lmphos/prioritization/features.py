"""What is known of a site that bears on whether another experiment will find it."""

from collections.abc import Iterator

import numpy as np

from lmphos.columns.arrays import Flags, Floats
from lmphos.peptides.digestion import TRYPSIN, find_cuts, peptides_around
from lmphos.prioritization.protein_sites import ProteinSites
from lmphos.proteins.sites import byte_table

_REACHES = (2, 6, 60)
# Predictions are of every known site. Enrichment and search engines favour some contexts.
_CONTEXTS = (
    *(("P", 1), ("R", -3), ("DE", 1), ("DE", 3)),
    *(("KR", 1), ("KR", -1), ("KR", -2), ("ST", -1)),
)


def site_features(sites: ProteinSites) -> Iterator[tuple[str, Floats | Flags]]:
    """One at a time, since a proteome has millions of sites. With no evidence, only the first."""
    layout, observed = sites.layout, sites.observed
    probability = np.clip(sites.probability, 1e-3, 0.99)
    odds = probability / (1 - probability)
    log_odds = np.log(odds)
    yield "log odds", log_odds
    yield "is T", layout.residues == ord("T")
    yield "is Y", layout.residues == ord("Y")
    for residues, step in _CONTEXTS:
        yield f"{residues} at {step:+}", byte_table(residues)[layout.text[layout.offsets + step]]
    # Against these, the sites observed in the protein say how abundant it is.
    for name, values in [("predicted", probability), ("strongly predicted", probability**2)]:
        yield f"{name} in the protein", np.log(sites.in_protein(values) + values + 0.1)

    cuts, every = find_cuts(layout, TRYPSIN), np.arange(len(odds))
    starts, ends = peptides_around(layout, every, cuts)
    peptide = sites.sites_between(starts, ends)
    share = np.log(odds / (odds + sites.sum_of_others(odds, peptide)))
    yield "share of the peptide's odds", share
    in_seen_peptide = (sites.sum_of_others(observed, peptide) > 0) & ~observed
    # A peptide that was seen is visible, whatever its length.
    unseen, length = ~observed & ~in_seen_peptide, ends - starts
    yield "tryptic peptide is short", np.log(np.maximum(8 / length, 1)) * unseen
    yield "tryptic peptide is long", np.log(np.maximum(length / 25, 1)) * unseen
    if not sites.has_evidence:
        return

    evidence = np.log1p(sites.n_psms)
    yield "is observed", observed
    yield "own PSMs", evidence
    yield "log odds, if observed", log_odds * observed
    yield "own localization probability", sites.ms_probability * ~observed
    yield "other sites observed in the protein", np.log1p(sites.in_protein(observed))
    for reach in _REACHES:
        near = sites.sites_between(layout.offsets - reach, layout.offsets + reach + 1)
        yield f"evidence within {reach}", np.log1p(sites.sum_of_others(evidence, near)) * ~observed
    yield "in an observed peptide", in_seen_peptide
    yield "share, in an observed peptide", share * in_seen_peptide
    yield "log odds, in an observed peptide", log_odds * in_seen_peptide
    longer = sites.sites_between(*peptides_around(layout, every, cuts, 1, 1))
    yield "PSMs a cleavage away", np.log1p(sites.sum_of_others(sites.n_psms, longer)) * ~observed
