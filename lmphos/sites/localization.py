"""Where each PSM's phosphates are, by its spectrum, the sequence prior and co-eluting PSMs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
import pyarrow as pa

from lmphos.columns.arrays import Flags, Floats, with_columns
from lmphos.peptides.mapping import Mapping
from lmphos.peptides.proforma import with_phosphates_at
from lmphos.schemas.core import PEPTIDE_SITES, PSM_SITES, RESIDUES
from lmphos.searches.results import Results
from lmphos.sites.peptide_sites import SiteMap
from lmphos.sites.posteriors import Reported, weigh
from lmphos.sites.priors import residue_factors
from lmphos.sites.psm_sites import psms_of, reported_psm_sites
from lmphos.sites.thresholds import CONFIDENT

COELUTION_SECONDS = 30
_PSMS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Localization:
    site_map: SiteMap
    psms: pl.DataFrame  # PSMS
    psm_sites: pl.DataFrame  # PSM_SITES
    residue_factors: pl.DataFrame  # RESIDUE_FACTORS


def localize(results: Results, mapping: Mapping, predictions: pa.Table) -> Localization:
    """Posteriors for every PSM. Only accepted ones inform the others.

    `mapping` is of `results.psms`. `predictions` covers at least the accepted phosphopeptides'
    proteins; other peptides get a prior by residue.
    """
    site_map = SiteMap.of(mapping, predictions)
    psms = psms_of(results, mapping)
    psm_sites = reported_psm_sites(results.psms, psms, site_map.peptide_sites)
    factors = residue_factors(
        psms["source"], _confident(psms, psm_sites), site_map.site_locations, site_map.sites
    )
    columns = _weighed(psms, psm_sites, site_map.peptide_sites, factors)
    return Localization(site_map, psms, PSM_SITES.of(psm_sites.with_columns(**columns)), factors)


def with_placements(results: Results, mapping: Mapping, predictions: pa.Table) -> pa.Table:
    """The PSM table with `rescored_peptidoform` and `moved` filled, and `prior_peptidoform`.

    The arguments are those of `localize`. Call it once `accepted` is final.
    """
    psms, psm_sites = results.psms, localize(results, mapping, predictions).psm_sites
    placements = [
        psm_sites.filter(name).select(PSM_SITES.key) for name in ("placed", "prior_choice")
    ]
    placed, chosen = with_phosphates_at(psms["peptidoform"], psms["peptide"], placements)
    moved = np.isin(np.arange(len(psms)), psm_sites.filter("left")["psm_id"].to_numpy())
    return with_columns(psms, rescored_peptidoform=placed, moved=moved, prior_peptidoform=chosen)


def _confident(psms: pl.DataFrame, psm_sites: pl.DataFrame) -> pl.DataFrame:
    """Each search's peptide sites that an accepted PSM is sure of."""
    is_sure = (
        pl.col("is_only_place") | pl.col("passes_score") | (pl.col("probability") >= CONFIDENT)
    )
    sure = psm_sites.select("psm_id", *PEPTIDE_SITES.key, is_sure=is_sure).filter("is_sure")
    sure = sure.with_columns(*psms.select("accepted", search="source")[sure["psm_id"]])
    return sure.filter("accepted").select("search", *PEPTIDE_SITES.key).unique()


def _weighed(
    psms: pl.DataFrame, psm_sites: pl.DataFrame, peptide_sites: pl.DataFrame, factors: pl.DataFrame
) -> dict[str, np.ndarray]:
    """Takes each block's rows of the tables as matrices, and puts the answers in those rows."""
    given = [psm_sites[name].to_numpy() for name in Reported._fields if name in psm_sites]
    log_odds = peptide_sites["prior_log_odds"].to_numpy()
    residues = peptide_sites["residue"].to_physical().to_numpy()
    log_factors = factors["factor"].log().to_numpy().reshape(-1, len(RESIDUES))
    searches = factors["search"].unique(maintain_order=True)
    columns = {
        name: np.empty(len(psm_sites), bool if kind == pl.Boolean else float)
        for name, kind in PSM_SITES.other_columns.items()
        if name not in psm_sites
    }
    n_sites = pl.col("n_sites").cast(pl.UInt32)
    for block in _blocks(psms.with_columns(first_row=n_sites.cum_sum() - n_sites)):
        steps = np.arange(block["n_sites"][0])[:, None]
        rows = block["first_row"].to_numpy() + steps
        in_peptide = peptide_sites["peptide_id"].search_sorted(block["peptide_id"], "left")
        peptide_rows = in_peptide.to_numpy() + steps
        search = (
            searches.to_physical().search_sorted(block["source"].to_physical(), "left").to_numpy()
        )
        log_prior = log_odds[peptide_rows] + log_factors[search, residues[peptide_rows]]
        of_psms = (block[name].to_numpy() for name in Reported._fields if name in block)
        reported = Reported(*(column[rows] for column in given), *of_psms)
        answers = weigh(reported, block["n_phosphates"][0], log_prior, partial(_coeluting, block))
        for name, matrix in answers.items():
            columns[name][rows] = matrix
    return columns


def _blocks(psms: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """PSMs with equal numbers of sites and of phosphates. Those of one sequence stay together."""
    part = pl.col("sequence_id") % (len(psms) // _PSMS_AT_ONCE + 1)
    phosphorylated = psms.filter(pl.col("n_sites") > 0)
    for _, shape in phosphorylated.group_by("n_sites", "n_phosphates"):
        if len(shape) <= _PSMS_AT_ONCE:
            yield shape
        else:
            yield from (block for _, block in shape.group_by(part))


def _coeluting(psms: pl.DataFrame, spectrum: Floats, is_clear: Flags, is_tied: Flags) -> Floats:
    """For each tied PSM, the mean probabilities of the clear PSMs that elute with it, or zeros."""
    peers, time = ["source", "run", "sequence_id"], pl.col("retention_time")
    if not is_tied.any() or psms["retention_time"].null_count() == len(psms):
        return np.zeros((len(spectrum), is_tied.sum()))
    psms = psms.select(*peers, "accepted", time.fill_nan(None)).with_row_index("column")
    witnesses = psms.filter(is_clear, "accepted", time.is_not_null()).sort(*peers, time, "column")
    totals = np.cumsum(np.pad(spectrum[:, witnesses["column"]], ((0, 0), (1, 0))), axis=1)
    witnesses = witnesses.select(*peers, time).with_row_index("number").sort(time, "number")
    tied = psms.filter(is_tied).sort(time)

    def nearest(seconds: int) -> pl.Series:
        """The outermost witness within that many seconds, on that side."""
        edges = tied.with_columns(time + seconds)
        found = edges.join_asof(
            witnesses,
            on="retention_time",
            by=peers,
            strategy="forward" if seconds < 0 else "backward",
            check_sortedness=False,
        )
        return found.sort("column")["number"]

    first, last = nearest(-COELUTION_SECONDS), nearest(COELUTION_SECONDS)
    has_any = (first <= last).fill_null(False).to_numpy()
    start, end = (has_any * side.fill_null(0).to_numpy() for side in (first, last + 1))
    return (totals[:, end] - totals[:, start]) / np.maximum(end - start, 1)
