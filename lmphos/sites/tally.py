"""What the PSMs and the site rows say of each site: its status, its counts and its support."""

import polars as pl

from lmphos.columns.frames import group
from lmphos.schemas.core import PEPTIDE_SITES, SITES
from lmphos.sites.calls import IS_LOCALIZED, IS_OBSERVED

# PSMs support a site if they assign or localize it or, failing any, if it is plausible in them.
SUPPORT = pl.Enum(["none", "plausible", "claimed"])
_NONE, _PLAUSIBLE, _CLAIMED = (pl.lit(name, SUPPORT) for name in SUPPORT.categories)

_COUNTED = {
    "n_psms": pl.col("assigned"),
    "n_localized_psms": pl.col("assigned") & IS_LOCALIZED,
    "n_moved_psms": pl.col("arrived"),
    "n_prior_choices": pl.col("prior_choice"),
}


def observe(
    psm_sites: pl.DataFrame, locations: pl.DataFrame, site_rows: pl.DataFrame
) -> pl.DataFrame:
    """Each peptide site's and each site row's best evidence, by status and support, at each site.

    `locations` are site locations with their peptide's `sequence_id` and `shared`, and `site_rows`
    are site row locations with their rows.
    """
    support = (
        pl.when(pl.col("assigned") | IS_LOCALIZED)
        .then(_CLAIMED)
        .when(IS_OBSERVED)
        .then(_PLAUSIBLE)
        .otherwise(_NONE)
    )
    of_psms = (
        psm_sites.lazy()
        .group_by(*PEPTIDE_SITES.key, "status", support=support)
        .agg(pl.col("probability", "posterior").max(), pl.col("rescued").all())
        .collect(engine="streaming")
        .join(locations, PEPTIDE_SITES.key)
        .with_columns(is_site_row=False)
    )
    of_site_rows = site_rows.with_columns(
        support=pl.when(IS_OBSERVED).then(_CLAIMED).otherwise(_NONE),
        posterior="probability",
        rescued=False,
        is_site_row=True,
    )
    tables = [of_psms, of_site_rows]
    columns = [name for name in of_psms.columns if name in of_site_rows]
    return pl.concat([table.select(columns) for table in tables], how="vertical_relaxed")


def best_evidence(observations: pl.DataFrame) -> pl.DataFrame:
    """Evidence of the site's own status speaks for it: a guess never outbids a localizer."""
    has_best_status = pl.col("status") == pl.col("status").max().over(SITES.key)
    return (
        observations.with_columns(
            posterior=pl.when(has_best_status & IS_OBSERVED).then("posterior")
        )
        .group_by(SITES.key)
        .agg(pl.col("status", "posterior").max(), ms_probability=pl.col("probability").max())
        .with_columns(pl.col("posterior").round(9))
    )


def supporting(observations: pl.DataFrame) -> pl.DataFrame:
    """Each site's observations of the best support that it has, numbered in `observation`."""
    support = observations.filter(pl.col("support") > _NONE)
    support = support.filter(pl.col("support") == pl.col("support").max().over(SITES.key))
    # Files may name different proteins for one peptide: it is still one observation.
    numbers, _ = group(*support.select("is_site_row", "sequence_id", "offset"))
    return support.with_columns(observation=numbers)


def count_psms(psm_sites: pl.DataFrame, locations: pl.DataFrame) -> pl.DataFrame:
    """In a repeat such as SRSRSR two sites of one PSM can fall on one site, and count once."""
    flags = psm_sites.lazy().select("psm_id", *PEPTIDE_SITES.key, **_COUNTED)
    flags, counts = flags.filter(pl.any_horizontal(*_COUNTED)), pl.col(*_COUNTED)
    in_repeat = pl.len().over("peptide_id", *SITES.key) > 1
    located = locations.with_columns(in_repeat=in_repeat).lazy()
    apart = (
        flags.group_by(PEPTIDE_SITES.key)
        .agg(counts.sum())
        .join(located.filter(~pl.col("in_repeat")), PEPTIDE_SITES.key)
    )
    in_repeats = (
        flags.join(located.filter("in_repeat"), PEPTIDE_SITES.key)
        .group_by("psm_id", *SITES.key)
        .agg(counts.any().cast(pl.UInt32))
    )
    both = pl.concat(part.select(*SITES.key, counts) for part in (apart, in_repeats))
    return both.group_by(SITES.key).agg(counts.sum()).collect(engine="streaming")


def count_runs(psm_sites: pl.DataFrame, locations: pl.DataFrame) -> pl.DataFrame:
    runs = psm_sites.lazy().filter("assigned").select(*PEPTIDE_SITES.key, "run").unique()
    located = runs.join(locations.lazy(), PEPTIDE_SITES.key).select(*SITES.key, "run").unique()
    return located.group_by(SITES.key).len("n_runs").collect(engine="streaming")
