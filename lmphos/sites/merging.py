"""Accepted PSMs and site rows, joined to predictions: the Sites table."""

from dataclasses import dataclass, replace

import polars as pl
import pyarrow as pa

from lmphos.columns.frames import collect, table_of
from lmphos.schemas.core import SITES
from lmphos.schemas.sites import OBSERVED_STATUSES, SITE_COLUMNS
from lmphos.searches.results import Results
from lmphos.sites import identifications, tally
from lmphos.sites.calls import COVERED, UNCOVERED, status_of_site_row
from lmphos.sites.leaders import best_leaders_first
from lmphos.sites.localization import Localization, localize
from lmphos.sites.mapped_results import MappedResults
from lmphos.sites.moves import with_moves
from lmphos.sites.site_errors import q_values, site_errors
from lmphos.sites.site_groups import group_sites, name_groups


@dataclass(frozen=True)
class Merged:
    mapped: MappedResults
    predictions: pa.Table
    localization: Localization  # its PSMs have their `error`
    site_rows: pl.DataFrame  # SITE_ROW_LOCATIONS, with each row's columns and `status`
    sites: pl.DataFrame  # SITES, with SITE_COLUMNS, `leader_rank` and its group's `leader`
    min_localization: float

    @classmethod
    def of(cls, mapped: MappedResults, predictions: pa.Table, min_localization: float) -> "Merged":
        """`predictions` has the rows of `mapped.protein_names()`, in the FASTA's order."""
        accepted = mapped.accepted
        localization = localize(accepted, mapped.mapping, predictions, min_localization)
        errors, n_wrong = identifications.identification_doubts(accepted, mapped.decoys())
        localization = replace(localization, psms=localization.psms.with_columns(error=errors))
        mapped.release_localizations()
        site_rows = mapped.site_rows.located().with_columns(
            status=status_of_site_row(min_localization)
        )
        sites = _sites(mapped, localization, site_rows, n_wrong)
        return cls(mapped, predictions, localization, site_rows, sites, min_localization)

    def table(self) -> pa.Table:
        added = table_of(self.sites, SITE_COLUMNS)
        return pa.table(
            [*self.predictions.columns, *added.columns],
            names=[*self.predictions.column_names, *added.column_names],
        )

    def results(self) -> Results:
        """The results, with what mapping and localization did entered in each file's summary."""
        files = with_moves(self.mapped.file_summaries(), self.localization)
        return replace(self.mapped.results, files=files)

    def count_groups(self) -> dict[str, int]:
        """Each site group counts once, under its best status."""
        groups = self.sites.select("leader", "ms_status").drop_nulls("leader").group_by("leader")
        statuses = groups.agg(pl.col("ms_status").max())["ms_status"]
        return {status: int((statuses == status).sum()) for status in OBSERVED_STATUSES}


def _sites(
    mapped: MappedResults, localization: Localization, site_rows: pl.DataFrame, n_wrong: float
) -> pl.DataFrame:
    psms, psm_sites, site_map = localization.psms, localization.psm_sites, localization.site_map
    peptides = mapped.mapping.peptides.select("peptide_id", "sequence_id", "shared")
    locations = site_map.site_locations.join(peptides, "peptide_id")
    observations = tally.observe(psm_sites, locations, site_rows)
    peptide_errors = identifications.peptide_errors(psms, n_wrong)
    errors = site_errors(psm_sites, locations, peptide_errors)

    covered = locations.lazy().select(SITES.key).unique().with_columns(is_covered=True)
    groups = _grouped(mapped, site_map.sites, tally.supporting(observations), errors)
    with_evidence = (
        tally.best_evidence(observations)
        .join(tally.count_runs(psm_sites, locations), SITES.key, "left")
        .join(groups, SITES.key, "left")
    )
    sites = site_map.sites.select(SITES.key)
    for part in (collect(covered), tally.count_psms(psm_sites, locations), with_evidence):
        sites = sites.join(part, SITES.key, "left", maintain_order="left")
    shows_coverage = pl.col("protein_id").is_in(mapped.proteins_with_coverage().implode())
    coverage = pl.when("is_covered").then(COVERED).when(shows_coverage).then(UNCOVERED)
    sites = sites.with_columns(
        pl.col("^n_.*$").fill_null(0),
        pl.col("rescued", "shared").fill_null(False),
        ms_status=pl.coalesce("status", coverage),
    )
    return sites.select(*SITES.key, *SITE_COLUMNS.names, "leader", "leader_rank")


def _grouped(
    mapped: MappedResults, sites: pl.DataFrame, support: pl.DataFrame, errors: pl.DataFrame
) -> pl.DataFrame:
    """The observed sites, with their groups, errors and q-values."""
    observed = (
        support.group_by(SITES.key)
        .agg(pl.col("rescued", "shared").all())
        .join(errors, SITES.key, "left")
        .join(sites.select(*SITES.key, "residue"), SITES.key)
    )
    ranked = best_leaders_first(observed, support, mapped)
    observed = name_groups(group_sites(support.select("observation", *SITES.key), ranked))
    group_errors = observed.group_by("leader").agg(pl.col("site_error").min())["site_error"]
    site_q_values = q_values(observed["site_error"].to_numpy(), group_errors.to_numpy())
    observed = observed.with_columns(site_q_value=pl.Series(site_q_values, nan_to_null=True))
    return observed.drop("protein", "residue", "is_leader")
