"""The features of a table of sites: its own values, each once for a site group."""

from collections import Counter

import numpy as np
import polars as pl

from lmphos.columns.arrays import ranks_of
from lmphos.columns.frames import is_among
from lmphos.quantities.features import Features, Measurement
from lmphos.schemas.core import FEATURE_SITES, FEATURES, SITES
from lmphos.searches.results import ValueTable
from lmphos.sites.calls import IS_OBSERVED, IS_QUANTIFIED
from lmphos.sites.merging import Merged
from lmphos.sites.thresholds import PLAUSIBLE

_N_MULTIPLICITIES = 4  # with 0 for unknown


def site_table_features(merged: Merged, table: ValueTable) -> Features:
    rows, cells, left_out = _rows(merged, table.source), table.cells, Counter[str]()

    def keep(flags: pl.Series, reason: str) -> pl.DataFrame:
        if flags.all():
            return cells
        left_out[reason] += int((~flags & (cells["value"] != 0)).sum())
        return cells.filter(flags)

    def is_in(some: pl.DataFrame) -> pl.Series:
        own = cells["source_row"].to_numpy()
        return pl.Series(np.bincount(some["source_row"], minlength=own.max(initial=0) + 1) > 0)[own]

    cells = keep(is_in(rows), "not_accepted_or_unmapped")
    rows = rows.filter("is_quantified")
    cells = keep(
        is_in(rows) & ~(cells["probability"] < PLAUSIBLE).fill_null(False), "not_localized"
    )
    if cells["probability"].null_count() < len(cells):
        cells = keep(~_is_claimed_by_rival(cells, rows), "peak_of_another_isomer")

    keys = cells["source_row"] * _N_MULTIPLICITIES + cells["multiplicity"].fill_null(0)
    feature, features = ranks_of(keys.to_numpy())
    cells = cells.with_columns(feature_id=feature, measurement="column")
    source_row, multiplicity = np.divmod(features, _N_MULTIPLICITIES)
    sites = (
        pl.DataFrame({"source_row": source_row, "multiplicity": multiplicity})
        .with_row_index("feature_id")
        .join(rows, "source_row")
        .unique(["feature_id", "leader"])
        .with_columns(pl.col("multiplicity").replace(0, None), peptidoform=None, charge=None)
    )
    cells = keep(~_repeats_another_row(cells, sites), "repeated_for_protein")
    measurements = [Measurement.of_column(column, table.source) for column in table.columns]
    return Features(measurements, FEATURES.of(cells), FEATURE_SITES.of(sites), left_out)


def _rows(merged: Merged, source: str) -> pl.DataFrame:
    """Each row's site in the first protein that it names, with the study's verdict on it."""
    rows = merged.site_rows.filter(pl.col("source") == source).unique("site_row_id", keep="first")
    is_possible = IS_OBSERVED & ~pl.col("is_candidate").fill_null(False)
    sites = merged.sites.select(*SITES.key, "leader", "ms_status", status="ms_status")
    rows = rows.select("source_row", *SITES.key, is_possible=is_possible).join(sites, SITES.key)
    return rows.with_columns(is_quantified=pl.col("is_possible") & IS_QUANTIFIED)


def _is_claimed_by_rival(cells: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """Spectronaut gives a peak to each of its candidates. It has room for as many as phosphates."""
    places = rows.unique("source_row").select("source_row", *SITES.key)
    claims = cells.join(places, "source_row", "left", maintain_order="left").with_row_index()
    claims = claims.filter(pl.col("probability").is_not_null())
    peak, probability = ["column", "protein_id", "multiplicity", "value"], pl.col("probability")
    claims = claims.filter(pl.len().over(peak) > 1).sort(probability, "position", descending=True)
    has_room = pl.int_range(pl.len()).over(peak) < pl.col("multiplicity").fill_null(1)
    losers = claims.filter(~has_room, probability <= 0.5)["index"]
    return pl.int_range(len(cells), dtype=pl.UInt32, eager=True).is_in(losers.implode())


def _repeats_another_row(cells: pl.DataFrame, sites: pl.DataFrame) -> pl.Series:
    """Some tools list a site's values again for each protein that shares it."""
    key = ["leader", "multiplicity"]
    shared = sites.filter(pl.len().over(key) > 1).select("feature_id", *key)
    if not len(shared):
        return pl.repeat(False, len(cells), eager=True)
    cells = cells.select(pl.col("feature_id").cast(pl.UInt32), "column", "value").with_row_index()
    claims = cells.join(shared, "feature_id", maintain_order="left")
    is_first = pl.struct(*key, "column", "value").is_first_distinct()
    # A row of several sites stays unless it is a repeat for each of them.
    repeats = claims.filter((~is_first).all().over("index"))
    n_sites = sites.group_by("feature_id").len()
    repeats = repeats.join(n_sites, "feature_id").filter(pl.len().over("index") == pl.col("len"))
    return is_among(cells, repeats, ["index"])
