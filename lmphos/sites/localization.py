"""Where each PSM's phosphates are, by its spectrum, the sequence prior and co-eluting PSMs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
import pyarrow as pa

from lmphos.columns.arrays import Flags, Floats, with_columns
from lmphos.columns.frames import collect
from lmphos.peptides.mapping import Mapping
from lmphos.peptides.proforma import with_phosphates_at
from lmphos.schemas.core import PEPTIDE_SITES, PSM_SITES, RESIDUES
from lmphos.searches.results import Results
from lmphos.sites.calls import status_of_psm_site
from lmphos.sites.peptide_sites import SiteMap
from lmphos.sites.posteriors import Reported, weigh
from lmphos.sites.priors import residue_factors
from lmphos.sites.psm_sites import psms_of, reported_psm_sites
from lmphos.sites.thresholds import CONFIDENT

COELUTION_SECONDS = 30
_PSMS_AT_ONCE = 30_000
_SHAPE = ["n_sites", "n_phosphates"]


@dataclass(frozen=True)
class Localization:
    site_map: SiteMap
    psms: pl.DataFrame  # PSMS
    psm_sites: pl.LazyFrame  # PSM_SITES; lazy, since an eager step would copy its many parts
    residue_factors: pl.DataFrame  # RESIDUE_FACTORS


def localize(
    results: Results, mapping: Mapping, predictions: pa.Table, min_localization: float = CONFIDENT
) -> Localization:
    """Posteriors for every PSM. Only accepted ones inform the others.

    `mapping` is of `results.psms`. `predictions` covers at least the accepted phosphopeptides'
    proteins; other peptides get a prior by residue.
    """
    site_map = SiteMap.of(mapping, predictions)
    psms = psms_of(results, mapping)
    batches = _batches(psms)
    reported = reported_psm_sites(results.psms, batches, site_map.peptide_sites)
    confident = _confident(pl.concat(reported), site_map.site_locations)
    factors = residue_factors(psms["search"], confident, site_map.sites)
    status = status_of_psm_site(min_localization)
    parts = [
        PSM_SITES.of(_weighed(*block, site_map.peptide_sites, factors).with_columns(status=status))
        for batch in zip(batches, reported, strict=True)
        for block in _by_shape(*batch)
    ]
    return Localization(site_map, psms, pl.concat(parts or [PSM_SITES.empty()]).lazy(), factors)


def with_placements(results: Results, mapping: Mapping, predictions: pa.Table) -> pa.Table:
    """The PSM table with `rescored_peptidoform` and `moved` filled, and `prior_peptidoform`.

    The arguments are those of `localize`. Call it once `accepted` is final.
    """
    psms, psm_sites = results.psms, localize(results, mapping, predictions).psm_sites
    placements = [
        collect(psm_sites.filter(name).select(PSM_SITES.key)) for name in ("placed", "prior_choice")
    ]
    placed, chosen = with_phosphates_at(psms["peptidoform"], psms["peptide"], placements)
    moved = np.isin(np.arange(len(psms)), collect(psm_sites.filter("left"))["psm_id"].to_numpy())
    return with_columns(psms, rescored_peptidoform=placed, moved=moved, prior_peptidoform=chosen)


def _confident(psm_sites: pl.DataFrame, locations: pl.DataFrame) -> pl.DataFrame:
    """Each search's sites that an accepted PSM is sure of. A shared one counts once."""
    is_sure = (
        pl.col("is_only_place") | pl.col("passes_score") | (pl.col("probability") >= CONFIDENT)
    )
    sure = psm_sites.lazy().filter("accepted", is_sure).select("search", *PEPTIDE_SITES.key)
    firsts = locations.unique(PEPTIDE_SITES.key, keep="first")
    return collect(sure.unique().join(firsts.lazy(), PEPTIDE_SITES.key))


def _batches(psms: pl.DataFrame) -> list[pl.DataFrame]:
    """The phosphorylated PSMs by shape and sequence, in parts that fit the processor's cache."""
    psms = psms.filter(pl.col("n_sites") > 0).sort(*_SHAPE, "sequence_id", maintain_order=True)
    # A sequence's PSMs may elute together, so they are never parted.
    sequences = psms["sequence_id"].rle_id().to_numpy()
    starts = np.unique(np.searchsorted(sequences, sequences[::_PSMS_AT_ONCE])).tolist()
    return [psms[start:end] for start, end in pairwise([*starts, len(psms)])] or [psms]


def _by_shape(
    psms: pl.DataFrame, psm_sites: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """The PSMs of a batch with equal numbers of sites and of phosphates, and their sites."""
    for size in psms.select(pl.struct(_SHAPE).rle()).to_series().struct.field("len"):
        shape, psms = psms[:size], psms[size:]
        n_rows = len(shape) * shape["n_sites"][0]
        yield shape, psm_sites[:n_rows]
        psm_sites = psm_sites[n_rows:]


def _weighed(
    psms: pl.DataFrame, psm_sites: pl.DataFrame, peptide_sites: pl.DataFrame, factors: pl.DataFrame
) -> pl.DataFrame:
    """The sites of PSMs of one shape, with the columns that `weigh` gives."""

    def matrix(column: pl.Series) -> np.ndarray:
        return np.ascontiguousarray(column.to_numpy().reshape(len(psms), -1).T)

    reported = Reported._make(
        psms[name].to_numpy() if name in psms else matrix(psm_sites[name])
        for name in Reported._fields
    )
    firsts = peptide_sites["peptide_id"].search_sorted(psms["peptide_id"], "left").to_numpy()
    own = peptide_sites["prior_log_odds", "residue"][
        (firsts[:, None] + np.arange(psms["n_sites"][0])).ravel()
    ]
    # RESIDUE_FACTORS has S, T and Y for each search in turn.
    by_search = factors["factor"].log().to_numpy().reshape(-1, len(RESIDUES))
    searches, residues = psms["search"].to_physical().to_numpy(), own["residue"].to_physical()
    log_prior = matrix(own["prior_log_odds"]) + by_search[searches, matrix(residues)]
    answers = weigh(reported, psms["n_phosphates"][0], log_prior, partial(_coeluting, psms))
    return psm_sites.rechunk().hstack([pl.Series(n, each.T.ravel()) for n, each in answers.items()])


def _coeluting(psms: pl.DataFrame, spectrum: Floats, is_clear: Flags, is_tied: Flags) -> Floats:
    """For each tied PSM, the mean probabilities of the clear PSMs that elute with it, or zeros."""
    peers, time = ["search", "run", "sequence_id"], pl.col("retention_time")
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
