"""A modification with several possible places: ProForma's `#g1`, mzTab's `3|4`."""

from dataclasses import replace

import numpy as np

from lmphos.columns.arrays import Flags, Floats, Indexes
from lmphos.columns.ragged import any_item, greatest_item
from lmphos.peptides.modified import (
    ANYWHERE,
    MAX_MODIFICATIONS,
    Marks,
    Peptides,
    SiteValues,
    number_items,
    sort_items,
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
    is_open = (np.bincount(groups) > 1) & ~any_item(groups, ~np.isnan(values), n_groups)
    firsts = np.zeros(n_groups, np.int64)
    firsts[groups] = np.arange(len(groups))
    group_rows = members.rows[firsts]
    # In each peptide, groups with fewer members choose first.
    turns = np.empty(n_groups, np.int64)
    order = sort_items(group_rows, np.bincount(groups))[0]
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
    probability = np.nan_to_num(values)
    chosen = firsts.copy()
    waiting = np.flatnonzero(~is_open[groups])
    for turn in range(int(turns.max()) + 1):
        is_due = turns[groups[waiting]] == turn
        best, waiting = waiting[is_due], waiting[~is_due]
        is_free = ~(is_taken[member_spots[best]] & is_phosphate[best])
        best = _greatest(best, is_free, groups)
        best = _greatest(best, is_preferred[best], groups)
        best = _greatest(best, probability[best], groups)
        best = best[number_items(groups[best])[1]]
        chosen[groups[best]] = best
        is_taken[member_spots[best[is_phosphate[best]]]] = True

    placed = members[chosen]
    is_site = peptides.is_site(members.rows, members.positions)
    unplaced = is_open & (any_item(groups, is_site, n_groups) | (placed.labels != 0))
    placed = replace(placed, positions=np.where(unplaced, ANYWHERE, placed.positions))
    is_listed = is_phosphate & (is_open[groups] | ~np.isnan(values))
    listed = SiteValues(members.rows, members.positions, values)[is_listed]
    marks = peptides.marks + placed
    counts = np.bincount(marks.rows[marks.labels == 0], minlength=len(peptides))
    return replace(peptides, marks=marks, probabilities=_one_for_each_place(listed, counts))


def _greatest(members: Indexes, merit: Floats | Flags, groups: Indexes) -> Indexes:
    """Those of these members that none in their group excels."""
    if not len(members) or merit.min() == merit.max():
        return members
    own = groups[members]
    return members[merit == greatest_item(own, merit, own.max() + 1)[own]]


def _one_for_each_place(listed: SiteValues, n_phosphates: Indexes) -> SiteValues:
    """Groups that share a place add up there, unless each repeats the whole peptide's numbers."""
    places, firsts = number_items(listed.rows, listed.positions)
    if len(firsts) == len(places):
        return listed
    known = np.nan_to_num(listed.values)
    highest = greatest_item(places, listed.values, len(firsts))
    repeats = np.bincount(listed.rows, known, len(n_phosphates)) > n_phosphates + 0.25
    merged = listed[firsts]
    added = np.round(np.bincount(places, known), 12)
    return replace(
        merged, values=np.where(repeats[merged.rows] | np.isnan(highest), highest, added)
    )
