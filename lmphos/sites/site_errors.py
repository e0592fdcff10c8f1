"""The chance that a site is false, and q-values from it. docs/methods/sites.md has the formulas."""

import numpy as np
import polars as pl

from lmphos.columns.arrays import Floats
from lmphos.columns.frames import collect
from lmphos.schemas.core import PEPTIDE_SITES, SITES
from lmphos.searches.fdr import q_values_of_errors
from lmphos.sites.calls import IS_OBSERVED
from lmphos.sites.identifications import PHOSPHOPEPTIDE

# The share of a site's spectra that show a phosphate on it, and how common each share is. At a
# false site those are the localizer's firm mistakes.
_AT_FALSE_SITES = {0.0002: 0.41, 0.01: 0.09}
_AT_MINOR_ISOMERS = {0.02: 0.001, 0.05: 0.0025, 0.12: 0.004}
_AT_OTHER_SITES = {0.3: 0.03, 0.6: 0.03, 0.9: 0.04, 0.9998: 0.40}
_SHARES, _WEIGHTS = np.array([*(_AT_FALSE_SITES | _AT_MINOR_ISOMERS | _AT_OTHER_SITES).items()]).T
_IS_FALSE = np.isin(_SHARES, list(_AT_FALSE_SITES))
_LOG_GAINS = [f"log gain at {share}" for share in _SHARES]
# The spectra that are weighed together: of a peptide site, and of a site.
_PEPTIDE_POOL, _POOL = ([*table.key, "n_phosphates"] for table in (PEPTIDE_SITES, SITES))
# A site may be at most this many times as doubtful as its q-value says.
_LOCAL_CAP = 10
# Logarithms are summed as whole numbers of these, so that no order of spectra changes a bit.
_LOG_UNIT = 1e-10


def site_errors(
    psm_sites: pl.LazyFrame, locations: pl.DataFrame, peptide_errors: pl.DataFrame
) -> pl.DataFrame:
    """`site_error` for the sites at which some PSM allows an estimate.

    `locations` are site locations with their `sequence_id`. Spectra with different numbers of
    phosphates are weighed apart, since a site may be occupied only when its neighbour is. The best
    of those estimates stands.
    """
    spectra = psm_sites.filter("has_probability").with_columns(
        # What is left over for a site with no number may count against it, and never for it.
        supports=IS_OBSERVED & (pl.col("probability").is_not_null() | pl.col("is_only_place")),
        probability=pl.coalesce("probability", "spectrum_probability"),
    )
    by_peptide = collect(
        spectra.group_by(_PEPTIDE_POOL)
        .agg(pl.col("supports").any(), n_spectra=pl.len(), best=pl.col("probability").max())
        .join(locations.lazy(), PEPTIDE_SITES.key)
    ).lazy()
    pools = collect(
        by_peptide.group_by(_POOL)
        .agg(pl.col("n_spectra").sum(), pl.col("best").max(), pl.col("supports").any())
        .filter("supports")
        .join(_log_gains(spectra, locations), _POOL, "left")
        .fill_null(0)
    )
    log_likelihoods = pools.select(_LOG_GAINS).to_numpy().T * _LOG_UNIT
    log_likelihoods += np.outer(np.log(1 - _SHARES), pools["n_spectra"].to_numpy())
    place_errors = pools.select(_POOL).with_columns(
        place_error=localization_errors(log_likelihoods, pools["best"].to_numpy())
    )
    # Only a peptide that comes near the best localization may vouch for the identification.
    is_rightly_placed = 1 - pl.col("place_error")
    error = 1 - is_rightly_placed * (1 - pl.col("peptide_error"))
    return collect(
        by_peptide.filter("supports")
        .join(place_errors.lazy(), _POOL)
        .filter(pl.col("best") >= is_rightly_placed / 2)
        .join(peptide_errors.lazy(), PHOSPHOPEPTIDE)
        .group_by(SITES.key)
        .agg(site_error=error.min())
    )


def _log_gains(spectra: pl.LazyFrame, locations: pl.DataFrame) -> pl.LazyFrame:
    """θp + (1 - θ)(1 - p) is (1 - θ) times a gain, which is 1 for the many probabilities of 0."""
    probability = pl.col("probability")
    gains = [1 + probability * ((2 * share - 1) / (1 - share)) for share in _SHARES.tolist()]
    in_units = [(gain.log() / _LOG_UNIT).cast(pl.Int64).sum() for gain in gains]
    return (
        spectra.filter(probability > 0)
        .group_by(_PEPTIDE_POOL)
        .agg(**dict(zip(_LOG_GAINS, in_units, strict=True)))
        .join(locations.lazy().select(*PEPTIDE_SITES.key, *SITES.key), PEPTIDE_SITES.key)
        .group_by(_POOL)
        .agg(pl.col(_LOG_GAINS).sum())
    )


def localization_errors(log_likelihoods: Floats, best_probability: Floats) -> Floats:
    """The chance that the phosphate was never here, given all the spectra that could show it.

    Spectra of one peptide tend to err alike, so many are never surer than the best one.
    """
    joint = _WEIGHTS[:, None] * np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    return np.maximum(joint[_IS_FALSE].sum(axis=0) / joint.sum(axis=0), 1 - best_probability)


def q_values(errors: Floats, group_errors: Floats) -> Floats:
    """For each site, the mean error of the site groups at least as good. NaN is no estimate."""
    return np.maximum(q_values_of_errors(errors, group_errors), errors / _LOCAL_CAP)
