"""Intensities of rows that are no PSM: a match's repeats, and transfers to other runs.

Both go into the rows of the PSM table, so that a stored table can still be quantified.
"""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, encode, first_rows, flags_of, with_columns
from lmphos.columns.ragged import list_array, owners_in
from lmphos.peptides.proforma import without_groups
from lmphos.schemas.psms import FURTHER_INTENSITY, PEAK

_FIELDS = [field.name for field in FURTHER_INTENSITY]
_DESCRIBING = [name for name in _FIELDS if name != "intensity"]


def _entries_of(lists: pa.ChunkedArray) -> pl.DataFrame:
    """A row for each of the `further_intensities`, with the `row` that holds it."""
    entries = pa.Table.from_struct_array(pc.list_flatten(lists))
    return pl.DataFrame(entries).with_columns(row=owners_in(lists))


def _as_lists(entries: pl.DataFrame, size: int) -> pa.Array:
    entries = entries.sort("row", maintain_order=True)
    parts = entries.select(_FIELDS).to_arrow().cast(pa.schema(FURTHER_INTENSITY))
    return list_array(entries["row"].to_numpy(), parts.to_struct_array().combine_chunks(), size)


def _summed_over_fragments(entries: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """Rows that name one fragment, or none, repeat one value."""
    intensity = pl.col("intensity")
    once = entries.group_by(*by, "fragment", maintain_order=True).agg(intensity.max())
    if entries["fragment"].null_count() == len(entries):
        return once.drop("fragment")
    sums = once.group_by(by, maintain_order=True).agg(intensity.sum())
    return sums.with_columns(pl.when(intensity > 0).then(intensity))


def with_repeats_gathered(table: pa.Table, kept_rows: Indexes) -> pa.Table:
    """Each row that stands for a match gets the intensities of all the match's rows."""
    size, further = len(table), table["further_intensities"]
    if table["intensity"].null_count < size:
        own = pl.DataFrame(table.select(["intensity", "fragment"])).with_columns(row=kept_rows)
        sums, intensity = _summed_over_fragments(own, ["row"]), np.full(size, np.nan)
        intensity[sums["row"].to_numpy()] = sums["intensity"].to_numpy()
        table = with_columns(table, intensity=intensity)
    if further.null_count < size:
        entries = _entries_of(further)
        rows = entries["row"].to_numpy()
        entries = entries.with_columns(
            fragment=pl.Series(table["fragment"])[rows], row=kept_rows[rows]
        )
        sums = _summed_over_fragments(entries, ["row", *_DESCRIBING])
        table = with_columns(table, further_intensities=_as_lists(sums, size))
    return table


def with_runs_renamed(psms: pa.Table, names: dict[str, str]) -> pa.Table:
    """In the transfers, to match what the PSMs' runs are now called."""
    further = psms["further_intensities"]
    if further.null_count == len(psms) or all(old == new for old, new in names.items()):
        return psms
    entries = _entries_of(further).with_columns(pl.col("run").replace(names))
    return with_columns(psms, further_intensities=_as_lists(entries, len(psms)))


def with_transfers(psms: pa.Table, transfers: pa.Table) -> tuple[pa.Table, Flags]:
    """Each transfer goes to a PSM of its peptidoform. The flags are of those that find none."""
    is_target, is_accepted = ~flags_of(psms["is_decoy"]), flags_of(psms["accepted"])
    order = np.r_[np.flatnonzero(is_accepted), np.flatnonzero(is_target & ~is_accepted), -1]
    codes, written = encode(psms["peptidoform"].take(order[:-1]))
    firsts = np.append(first_rows(codes), -1)
    asked, wanted = encode(transfers["peptidoform"])
    places = pc.index_in(without_groups(wanted), without_groups(written)).fill_null(-1).to_numpy()
    hosts = order[firsts[places]][asked]

    described = ["run", "sample", "charge", "transferred", "fragment"]
    rows = pl.DataFrame(transfers.select([*described, "intensity"])).with_columns(row=hosts)
    own = rows.drop_nulls("intensity").with_columns(channel=None, kind=pl.lit(PEAK))
    labelled = _entries_of(transfers["further_intensities"])
    labelled = labelled.with_columns(*rows.select(*described, "row")[labelled["row"]])
    entries = pl.concat([labelled, own], how="diagonal_relaxed").filter(pl.col("row") >= 0)
    if transfers["fragment"].null_count < len(transfers):
        entries = _summed_over_fragments(entries, ["row", *_DESCRIBING])
    entries = pl.concat([_entries_of(psms["further_intensities"]), entries], how="diagonal_relaxed")
    return with_columns(psms, further_intensities=_as_lists(entries, len(psms))), hosts < 0
