"""What is known of a site that bears on whether another experiment will find it."""

from collections.abc import Iterator

import numpy as np

from lmphos.evidence.prioritization.landscape import Landscape
from lmphos.proteins.digestion import TRYPSIN, find_cuts, peptides_around
from lmphos.proteins.sites import byte_table
from lmphos.tables.arrays import Flags, Floats, max_by

_REACHES = (2, 6, 20, 60)
_REGION = 10
# Predictions are of every known site. Enrichment and search engines favour some contexts.
_CONTEXTS = (
    *(("P", 1), ("R", -3), ("DE", 1), ("DE", 3)),
    *(("KR", 1), ("KR", -1), ("KR", -2), ("ST", -1), ("ST", 1)),
)


def site_features(sites: Landscape) -> Iterator[tuple[str, Floats | Flags]]:
    """One at a time, since a proteome has millions of sites. Evidence is that of *other* sites."""
    layout, observed = sites.layout, sites.observed
    probability = np.clip(sites.probability, 1e-3, 0.99)
    odds = probability / (1 - probability)
    log_odds, evidence = np.log(odds), np.log1p(sites.n_psms)
    yield "log odds", log_odds
    yield "is T", layout.residues == ord("T")
    yield "is Y", layout.residues == ord("Y")
    for residues, step in _CONTEXTS:
        yield f"{residues} at {step:+}", byte_table(residues)[layout.text[layout.offsets + step]]
    region = sites.sites_between(layout.offsets - _REGION, layout.offsets + _REGION + 1)
    yield "predicted in the region", np.log(sites.sum_of_others(probability, region) + 0.1)

    yield "is observed", observed
    yield "own PSMs", evidence
    yield "own localization probability", sites.ms_probability * ~observed
    yield "log odds, if observed", log_odds * observed

    yield "sites in the protein", np.log1p(sites.in_protein(observed))
    yield "PSMs in the protein", np.log1p(sites.in_protein(sites.n_psms))
    elsewhere = sites.in_protein(evidence) - sites.sum_of_others(evidence, region)
    yield "evidence outside the region", np.log1p(np.maximum(elsewhere, 0))
    most = max_by(layout.owners, evidence, len(layout.starts))
    yield "PSMs of the protein's best site", most[layout.owners]
    for name, values in [("predicted", probability), ("strongly predicted", probability**2)]:
        yield f"{name} in the protein", np.log(sites.in_protein(values) + values + 0.1)
    yield "protein length", np.log(layout.lengths)[layout.owners]
    for reach in _REACHES:
        near = sites.sites_between(layout.offsets - reach, layout.offsets + reach + 1)
        yield f"evidence within {reach}", np.log1p(sites.sum_of_others(evidence, near)) * ~observed

    cuts, every = find_cuts(layout, TRYPSIN), np.arange(len(odds))
    starts, ends = peptides_around(layout, every, cuts)
    peptide = sites.sites_between(starts, ends)
    n_psms = sites.sum_of_others(sites.n_psms, peptide) * ~observed
    share = np.log(odds / (odds + sites.sum_of_others(odds, peptide)))
    yield "in an observed peptide", n_psms > 0
    yield "PSMs in the peptide", np.log1p(n_psms)
    yield "share of the peptide's odds", share
    yield "share, in an observed peptide", share * (n_psms > 0)
    yield "log odds, in an observed peptide", log_odds * (n_psms > 0)
    longer = sites.sites_between(*peptides_around(layout, every, cuts, 1, 1))
    yield "PSMs a cleavage away", np.log1p(sites.sum_of_others(sites.n_psms, longer)) * ~observed

    # A peptide that was seen is visible, whatever its length.
    unseen, length = ~observed & (n_psms == 0), ends - starts
    yield "tryptic peptide is short", np.log(np.maximum(8 / length, 1)) * unseen
    yield "tryptic peptide is long", np.log(np.maximum(length / 25, 1)) * unseen
