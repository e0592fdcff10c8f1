"""Rows that share a spectrum: the best of them, and those that repeat a match."""

from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, Indexes, encode, flags_of, numbers_of, with_columns
from lmphos.columns.frames import best_rows, group
from lmphos.columns.ragged import any_item, list_array, owners_in
from lmphos.peptides.modified import number_items

TIE_BREAKERS = ["peptidoform", "charge", "spectrum", "source"]


def find_repeats(table: pa.Table, spectra: Indexes) -> tuple[Flags, Indexes] | None:
    """Which row stands for each match, by its best q-value, and for each row the one that does."""
    only_id = flags_of(table["spectrum"].is_null()) & flags_of(table["match_id"].is_valid())
    spectra = np.where(only_id, 0, spectra + 1)
    rows = np.flatnonzero(np.bincount(spectra)[spectra] > 1)
    if not len(rows):
        return None
    columns = [encode(table[name].take(rows))[0] for name in ("match_id", "peptidoform")]
    matches, everything = group(spectra[rows], *columns)[0], np.ones(len(rows), bool)
    is_best = best_of_each(
        matches, -numbers_of(table["engine_q_value"])[rows], everything, everything
    )
    standing, kept_rows = np.empty(len(rows), np.int64), np.arange(len(table))
    standing[matches[is_best]] = rows[is_best]
    kept_rows[rows] = standing[matches]
    return None if is_best.all() else (kept_rows == np.arange(len(table)), kept_rows)


def merge_repeats(table: pa.Table, is_kept: Flags, kept_rows: Indexes) -> pa.Table:
    """Each kept row with the proteins of its repeats. It is a decoy if all of them are."""
    size, new_rows = int(is_kept.sum()), (np.cumsum(is_kept) - 1)[kept_rows]
    owners = new_rows[owners_in(table["proteins"])]
    codes, names = encode(pc.list_flatten(table["proteins"]))
    firsts = np.sort(number_items(owners, codes)[1])
    firsts = firsts[np.argsort(owners[firsts], kind="stable")]
    return with_columns(
        table.filter(is_kept),
        proteins=list_array(owners[firsts], names.take(codes[firsts]), size),
        is_decoy=pa.array(
            ~any_item(new_rows, ~flags_of(table["is_decoy"]), size),
            mask=flags_of(table["is_decoy"].is_null())[is_kept],
        ),
    )


def best_of_each(
    groups: Indexes,
    merit: Floats,
    is_entered: Flags,
    wins_ties: Flags,
    rows_at: Callable[[Indexes], pa.Table] | None = None,
) -> Flags:
    """One of each group's entered rows: the highest, and then the first.

    With `rows_at`, which gives rows of the PSM table, they settle a tie and their order does not.
    """
    if np.bincount(groups[is_entered], minlength=1).max() <= 1:
        return is_entered
    rows = pl.DataFrame({"group": groups, "merit": merit, "wins_ties": wins_ties}).with_row_index()
    tops = rows.filter(is_entered).with_columns(pl.col("merit").fill_nan(-np.inf))
    tops = best_rows(tops, ["group"], ["merit", "wins_ties"])
    is_tied = tops["group"].is_duplicated()
    tied = tops.filter(is_tied)
    if rows_at and len(tied):
        keys = [(name, "ascending") for name in TIE_BREAKERS]
        tied = tied[pc.sort_indices(rows_at(tied["index"].to_numpy()), keys).to_numpy()]
    best = pl.concat([tops.filter(~is_tied), tied.unique("group", keep="first")])
    is_best = np.zeros(len(groups), bool)
    is_best[best["index"].to_numpy()] = True
    return is_best


def tie_breakers(psms: pa.Table, rows: Indexes | None = None) -> Callable[[Indexes], pa.Table]:
    """`rows_at` for a table, or for these rows of it."""
    return lambda at: psms.select(TIE_BREAKERS).take(at if rows is None else rows[at])
