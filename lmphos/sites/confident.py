"""The list to publish: one row for each site group that the evidence establishes."""

import logging
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from lmphos.columns.frames import best_rows, collect, table_of
from lmphos.schemas.core import PEPTIDE_SITES, SITES
from lmphos.schemas.sites import CONFIDENT_SITES
from lmphos.sites.calls import IS_LOCALIZED, IS_OBSERVED, LOCALIZED, UNSCORED
from lmphos.sites.merging import Merged
from lmphos.sites.psm_sites import MAX_FALSE_LOCALIZATION_RATE, MIN_ASCORE

log = logging.getLogger(__name__)

_HAS_ERROR = pl.col("site_q_value").is_not_null()
_IS_LOCALIZED = pl.col("ms_status") == LOCALIZED


@dataclass(frozen=True)
class SiteList:
    """A group passes by its q-value or, where none of its sites has one, by being localized."""

    merged: Merged
    site_fdr: float
    groups: pl.DataFrame  # by `leader`: the best `site_q_value` and `ms_status`, and `passes`

    @classmethod
    def of(cls, merged: Merged, site_fdr: float) -> "SiteList":
        observed = merged.sites.lazy().drop_nulls("leader")
        groups = observed.group_by("leader").agg(
            pl.col("site_q_value").min(), pl.col("ms_status").max()
        )
        passes = (
            pl.when(_HAS_ERROR).then(pl.col("site_q_value") <= site_fdr).otherwise(_IS_LOCALIZED)
        )
        return cls(merged, site_fdr, collect(groups.with_columns(passes=passes)))

    def table(self) -> pa.Table:
        """By protein and position. It needs results that were mapped `with_peptidoforms`."""
        sites = self.merged.sites.with_row_index("row")
        sites = sites.join(self.groups.filter("passes"), "leader", "semi")
        surest = sites.sort(
            ["site_error", "ms_status", "ms_probability", "leader_rank"],
            descending=[False, True, True, False],
            nulls_last=True,
        ).unique("leader", keep="first")
        named = sites.filter(pl.col("leader_rank") == pl.col("leader"))
        named = named.select("leader", "site_group_members", leader_row="row")
        groups = surest.drop("site_group_members").join(named, "leader")
        leaders = self.merged.predictions.select(
            ["protein", "accession", "gene", "residue", "position", "window"]
        ).take(groups["leader_row"].to_arrow())
        kinds = _best_psms(self.merged, groups.select(SITES.key)), _best_site_rows(self.merged)
        # A PSM speaks for a site, unless only a table of sites localizes it.
        best = pl.concat(kinds, how="diagonal_relaxed")
        best = best.sort("status", "is_site_row", descending=[True, False]).unique(
            SITES.key, keep="first"
        )
        rows = groups.join(best, SITES.key, "left", maintain_order="left")
        rows = rows.with_columns(*pl.DataFrame(leaders)).with_columns(
            # A table of sites does not say how many PSMs it rests on.
            pl.when(~pl.col("is_site_row") | (pl.col("n_psms") > 0)).then(
                pl.col("n_psms", "n_localized_psms", "n_runs")
            ),
            site=pl.format("{}{}", "residue", "position"),
            localization_probability="ms_probability",
            rule=self._rule(),
        )
        return table_of(rows.sort("protein", "position"), CONFIDENT_SITES)

    def _rule(self) -> pl.Expr:
        by_probability = f"localization probability at least {self.merged.min_localization:g}"
        by_score = (
            f"Ascore at least {MIN_ASCORE:g}, or false localization rate at most "
            f"{MAX_FALSE_LOCALIZATION_RATE:g}"
        )
        return (
            pl.when(_HAS_ERROR)
            .then(pl.lit(f"site q-value at most {self.site_fdr:g}"))
            .when("is_site_row")
            .then(pl.lit(f"no site error: {by_probability} in a table of sites"))
            .otherwise(pl.lit(f"no site error: {by_score}"))
        )

    def log_counts(self) -> None:
        groups, passes = self.groups, pl.col("passes")
        without = groups.filter(~_HAS_ERROR)
        n_by_error, n_by_localization = (
            len(g.filter(passes)) for g in (groups.filter(_HAS_ERROR), without)
        )
        if n_unscored := len(without.filter(pl.col("ms_status") == UNSCORED)):
            log.warning(
                "%s site groups have no site error and are not listed as confident, since no "
                "localizer ran on them",
                f"{n_unscored:,}",
            )
        if n_by_localization:
            log.warning(
                "%s site groups have no site error, which a table of sites or a localization score "
                "does not allow; they are listed as confident by their localization alone",
                f"{n_by_localization:,}",
            )
        parts = f"at a site FDR of {self.site_fdr:g}"
        if n_by_localization:
            parts = f"({n_by_error:,} {parts}, {n_by_localization:,} by localization alone)"
        log.info("Confident sites: %s site groups %s", f"{n_by_error + n_by_localization:,}", parts)


def _best_psms(merged: Merged, sites: pl.DataFrame) -> pl.DataFrame:
    """The PSM that localizes each site best; among equals, the surest identification."""
    localization, table = merged.localization, merged.mapped.accepted.psms
    locations = localization.site_map.site_locations.join(sites, SITES.key, "semi")
    certainty = pl.coalesce("probability", pl.when(IS_LOCALIZED).then(1.0), 0.0)
    rivals = collect(
        localization.psm_sites.filter(IS_OBSERVED)
        .join(locations.lazy(), PEPTIDE_SITES.key)
        .select(*SITES.key, "psm_id", "peptide_id", "status", certainty=certainty)
    )
    rivals = best_rows(rivals, SITES.key, ["status", "certainty"])
    names = ["q_value", "score", "run", "spectrum", "peptidoform", "source", "source_row"]
    rivals = rivals.with_columns(
        *pl.DataFrame(table.select(names).take(rivals["psm_id"].to_arrow()))
    )
    best = rivals.sort(names, descending=[name == "score" for name in names], nulls_last=True)
    best = best.unique(SITES.key, keep="first")
    return best.select(
        *SITES.key,
        "status",
        "source",
        "source_row",
        best_peptide=merged.mapped.mapping.peptides["peptide"][best["peptide_id"]],
        best_peptidoform="peptidoform",
        best_run="run",
        best_spectrum="spectrum",
        is_site_row=False,
    )


def _best_site_rows(merged: Merged) -> pl.DataFrame:
    rows = merged.site_rows.filter(IS_LOCALIZED).sort(
        ["probability", "source", "source_row"],
        descending=[True, False, False],
        nulls_last=True,
    )
    return rows.unique(SITES.key, keep="first").select(
        *SITES.key,
        "status",
        "source",
        "source_row",
        best_peptide="peptide",
        best_run="run",
        is_site_row=True,
    )
