"""The sequence prior of a peptide's sites, as log odds on one scale for S, T and Y."""

import numpy as np
import polars as pl

from lmphos.columns.arrays import Flags, Floats
from lmphos.proteins.sites import SiteLayout, byte_table
from lmphos.schemas.core import RESIDUE_FACTORS, RESIDUES, SITES
from lmphos.sites.placements import logit

# For S, T and Y. A search of few confident sites is taken for the usual metal-affinity enrichment,
# with the weight of this many sites.
_USUAL = pl.DataFrame(
    {"residue": RESIDUES, "usual_share": [0.86, 0.125, 0.015], "usual_factor": [1.2, 0.8, 0.3]}
)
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
CONTEXT_PADDING = 4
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


def prior_log_odds(layout: SiteLayout, predictions: Floats) -> Floats:
    """For each site of these peptides, before its residue's factor. NaN is no prediction."""
    context = context_features(layout)
    fallback = _UNPREDICTED[layout.residue_numbers, context[0].astype(int)]
    known = np.where(np.isnan(predictions), fallback, predictions)
    log_odds = logit(np.clip(known, 1e-4, 1 - 1e-4))
    for flags, weight in zip(context, CONTEXT_LOG_ODDS.values(), strict=True):
        log_odds += flags * weight
    return log_odds


def residue_factors(
    searches: pl.Series, confident: pl.DataFrame, sites: pl.DataFrame
) -> pl.DataFrame:
    """RESIDUE_FACTORS, in the key's order, from each `search`'s confident sites.

    factor = observed sites / predicted sites in the same proteins, each shrunk to the usual.
    """
    key = RESIDUE_FACTORS.key
    observed = confident.select("search", *SITES.key).unique()
    by_protein = sites.group_by("protein_id", "residue").agg(pl.col("prediction").sum())
    predicted = observed.select("search", "protein_id").unique().join(by_protein, "protein_id")
    predicted = predicted.sort("protein_id").group_by(key).agg(pl.col("prediction").sum())
    counts = (
        pl.Series(searches.dtype.categories, dtype=searches.dtype)  # type: ignore[attr-defined]
        .to_frame("search")
        .join(_USUAL, how="cross")
        .join(observed.join(sites, SITES.key).group_by(key).len("n_observed"), key, "left")
        .join(predicted, key, "left")
        .fill_null(0)
        .sort(key)
    )
    n_observed, prediction = pl.col("n_observed"), pl.col("prediction")
    n_expected = (prediction * n_observed.sum() / prediction.sum().clip(1e-12)).over("search")
    n_usual = _USUAL_SITES * pl.col("usual_share")
    factor = (n_observed + n_usual) / (n_expected + n_usual / pl.col("usual_factor"))
    return RESIDUE_FACTORS.of(counts.with_columns(factor=factor))
