"""The status that each piece of evidence gives a site. The prior has no part in it."""

import polars as pl

from lmphos.schemas.core import STATUS
from lmphos.sites.thresholds import PLAUSIBLE, ROUNDING

UNCOVERED, COVERED, UNSCORED, AMBIGUOUS, LOCALIZED = (
    pl.lit(name, STATUS) for name in ("uncovered", "covered", "unscored", "ambiguous", "localized")
)
IS_OBSERVED = pl.col("status") > COVERED
IS_LOCALIZED = pl.col("status") == LOCALIZED
# Where no localizer ran, the engine's place is all that there is.
IS_QUANTIFIED = IS_LOCALIZED | (pl.col("status") == UNSCORED)


def status_of_psm_site(min_localization: float) -> pl.Expr:
    probability, assigned = pl.col("probability"), pl.col("assigned")
    is_settled = pl.col("is_only_place") | pl.col("passes_score")
    return (
        pl.when(is_settled | (probability >= min_localization - ROUNDING))
        .then(LOCALIZED)
        .when(assigned & probability.is_null() & ~pl.col("has_score"))
        .then(UNSCORED)
        .when(assigned | pl.col("is_plausible"))
        .then(AMBIGUOUS)
        .otherwise(COVERED)
    )


def status_of_site_row(min_localization: float) -> pl.Expr:
    """A table of sites may list a candidate that is no site."""
    probability = pl.col("probability")
    return (
        pl.when(pl.max_horizontal(probability, "least_probability") >= min_localization - ROUNDING)
        .then(LOCALIZED)
        .when((probability < PLAUSIBLE) | (probability.is_null() & pl.col("is_candidate")))
        .then(COVERED)
        .when(probability.is_null())
        .then(UNSCORED)
        .otherwise(AMBIGUOUS)
    )
