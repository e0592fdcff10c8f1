"""What the PSMs and the site rows say of each site: its status, its counts and its support.

`locations` are site locations with their peptide's `sequence_id` and `shared`. PSM sites are first
summed up for each peptide site, so that each location adds one row, however many PSMs there are.
"""

import polars as pl

from lmphos.columns.frames import collect, group, is_among
from lmphos.schemas.core import PEPTIDE_SITES, SITES
from lmphos.sites.calls import IS_LOCALIZED, IS_OBSERVED

_COUNTED = {
    "n_psms": pl.col("assigned"),
    "n_localized_psms": pl.col("assigned") & IS_LOCALIZED,
    "n_moved_psms": pl.col("arrived"),
    "n_prior_choices": pl.col("prior_choice"),
}


def observe(
    psm_sites: pl.LazyFrame, locations: pl.DataFrame, site_rows: pl.DataFrame
) -> pl.DataFrame:
    """At each site, the best that each peptide site and each site row says, by `status`.

    `claimed` parts the PSMs that assign or localize the site from the others.
    """
    of_psms = (
        psm_sites.filter(IS_OBSERVED | pl.col("probability").is_not_null())
        .group_by(*PEPTIDE_SITES.key, "status", claimed=pl.col("assigned") | IS_LOCALIZED)
        .agg(pl.col("probability", "posterior").max(), pl.col("rescued").all())
        .join(locations.lazy(), PEPTIDE_SITES.key)
        .drop("peptide_id")
        .with_columns(is_site_row=False)
    )
    of_site_rows = site_rows.lazy().with_columns(
        claimed=IS_OBSERVED, posterior="probability", rescued=False, is_site_row=True
    )
    both = [of_psms, of_site_rows.select(of_psms.collect_schema().names())]
    return collect(pl.concat(both, how="vertical_relaxed"))


def best_evidence(observations: pl.DataFrame) -> pl.DataFrame:
    """Evidence of the site's own status speaks for it: a guess never outbids a localizer."""
    best = collect(
        observations.lazy()
        .group_by(SITES.key)
        .agg(pl.col("status").max(), ms_probability=pl.col("probability").max())
    )
    posteriors = (
        observations.lazy()
        .filter(IS_OBSERVED)
        .group_by(*SITES.key, "status")
        .agg(pl.col("posterior").max().round(9))
    )
    return collect(best.lazy().join(posteriors, [*SITES.key, "status"], "left"))


def supporting(observations: pl.DataFrame) -> pl.DataFrame:
    """Those that claim a site or, failing any, find it plausible. `observation` numbers them."""
    support = observations.filter(IS_OBSERVED)
    support = support.filter(
        pl.col("claimed") | ~is_among(support, support.filter("claimed"), SITES.key)
    )
    # Files may name different proteins for one peptide: it is still one observation.
    numbers, _ = group(*support.select("is_site_row", "sequence_id", "offset"))
    return support.with_columns(observation=numbers)


def count_psms(psm_sites: pl.LazyFrame, locations: pl.DataFrame) -> pl.DataFrame:
    """In a repeat such as SRSRSR two sites of one PSM can fall on one site, and count once."""
    flags = psm_sites.select("psm_id", *PEPTIDE_SITES.key, **_COUNTED)
    flags, counts = flags.filter(pl.any_horizontal(*_COUNTED)), pl.col(*_COUNTED)
    in_repeat = locations.select("peptide_id", *SITES.key).is_duplicated()
    parts = [
        flags.group_by(PEPTIDE_SITES.key)
        .agg(counts.sum())
        .join(locations.filter(~in_repeat).lazy(), PEPTIDE_SITES.key),
        flags.join(locations.filter(in_repeat).lazy(), PEPTIDE_SITES.key)
        .group_by("psm_id", *SITES.key)
        .agg(counts.any().cast(pl.UInt32)),
    ]
    both = pl.concat(part.select(*SITES.key, counts) for part in parts)
    return collect(both.group_by(SITES.key).agg(counts.sum()))


def count_runs(psm_sites: pl.LazyFrame, locations: pl.DataFrame) -> pl.DataFrame:
    assigned = psm_sites.filter("assigned")
    runs = assigned.group_by(PEPTIDE_SITES.key).agg(pl.col("run").unique())
    located = runs.join(locations.lazy(), PEPTIDE_SITES.key).explode("run")
    return collect(located.group_by(SITES.key).agg(n_runs=pl.col("run").n_unique()))
