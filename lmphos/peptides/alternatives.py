"""A modification with several possible places: ProForma's `#g1`, mzTab's `3|4`."""

from dataclasses import replace

import numpy as np

from lmphos.columns.arrays import Flags, Floats, Indexes, any_by, max_by
from lmphos.peptides.modified import (
    ANYWHERE,
    MAX_MODIFICATIONS,
    Marks,
    Peptides,
    SiteValues,
    group_nearly_sorted,
    place_keys,
)


def with_alternatives(
    peptides: Peptides, members: Marks, groups: Indexes, values: Floats, is_preferred: Flags
) -> Peptides:
    """Adds one modification for each group of members. Groups are numbered in the order of rows.

    It goes to the preferred member, or else to the most probable one that is still free. Among
    several members with no probability it stays unplaced.
    """
    if not len(groups):
        return peptides
    if (is_bad := (values < 0) | (values > 1.001)).any():
        cause = f"a localization probability is {values[is_bad][0]:g}, not a number from 0 to 1"
        peptides.fail(members.rows[is_bad][0], cause)
    n_groups = int(groups.max()) + 1
    is_open = (np.bincount(groups) > 1) & ~any_by(groups, ~np.isnan(values), n_groups)
    firsts = np.zeros(n_groups, np.int64)
    firsts[groups] = np.arange(len(groups))
    group_rows = members.rows[firsts]
    # In each peptide, groups with fewer members choose first.
    turns = np.empty(n_groups, np.int64)
    order = np.argsort(place_keys(group_rows, np.bincount(groups)), kind="stable")
    turns[order] = np.arange(n_groups) - np.searchsorted(group_rows, group_rows)
    if turns.max() > MAX_MODIFICATIONS:
        peptides.fail(
            group_rows[turns.argmax()], f"a peptide has over {MAX_MODIFICATIONS:,} modifications"
        )

    spots = np.cumsum(peptides.lengths + 3) - peptides.lengths - 2
    is_taken = np.zeros(int(spots[-1] + peptides.lengths[-1] + 2), bool)
    fixed = peptides.marks[peptides.marks.labels == 0]
    is_taken[spots[fixed.rows] + fixed.positions] = True
    member_spots = spots[members.rows] + members.positions
    is_phosphate = members.labels == 0
    merit = np.nan_to_num(values) + 2 * is_preferred
    chosen = firsts.copy()
    waiting = np.flatnonzero(~is_open[groups])
    for turn in range(int(turns.max()) + 1):
        is_due = turns[groups[waiting]] == turn
        due, waiting = waiting[is_due], waiting[~is_due]
        worth = merit[due] - 4 * (is_taken[member_spots[due]] & is_phosphate[due])
        best = due[worth == max_by(groups[due], worth, n_groups)[groups[due]]]
        best = best[group_nearly_sorted(groups[best])[1]]
        chosen[groups[best]] = best
        is_taken[member_spots[best[is_phosphate[best]]]] = True

    placed = members[chosen]
    is_site = peptides.is_site(members.rows, members.positions)
    unplaced = is_open & (any_by(groups, is_site, n_groups) | (placed.labels != 0))
    placed = replace(placed, positions=np.where(unplaced, ANYWHERE, placed.positions))
    is_listed = is_phosphate & (is_open[groups] | ~np.isnan(values))
    listed = SiteValues(members.rows, members.positions, values)[is_listed]
    marks = peptides.marks + placed
    counts = np.bincount(marks.rows[marks.labels == 0], minlength=len(peptides))
    return replace(peptides, marks=marks, probabilities=_one_for_each_place(listed, counts))


def _one_for_each_place(listed: SiteValues, n_phosphates: Indexes) -> SiteValues:
    """Groups that share a place add up there, unless each repeats the whole peptide's numbers."""
    places, firsts = group_nearly_sorted(place_keys(listed.rows, listed.positions))
    if len(firsts) == len(places):
        return listed
    known = np.nan_to_num(listed.values)
    highest = max_by(places, listed.values, len(firsts))
    repeats = np.bincount(listed.rows, known, len(n_phosphates)) > n_phosphates + 0.25
    merged = listed[firsts]
    added = np.round(np.bincount(places, known), 12)
    return replace(
        merged, values=np.where(repeats[merged.rows] | np.isnan(highest), highest, added)
    )
