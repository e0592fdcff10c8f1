"""A batch of modified peptides as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Flags, Floats, Indexes
from lmphos.columns.ragged import any_item, greatest_item
from lmphos.columns.text import Bytes, bytes_of
from lmphos.peptides.modifications import (
    PHOSPHO,
    is_decoy_phosphate,
    label_beside_phosphate,
    proforma_name,
    residues_named_in,
)
from lmphos.proteins.sites import IS_SITE

MAX_PEPTIDE_RESIDUES = 1_000
MAX_MODIFICATIONS = 1_000  # in one peptide
ANYWHERE = -1  # the position of a modification that the file does not place
_N_ASCII = 128

Fail = Callable[[int, str], NoReturn]  # raises, given a row of the batch and a cause

# By how much a row's probabilities may exceed its phosphates, and still be theirs alone
EXCESS = 0.25


def _no_indexes() -> Indexes:
    return np.zeros(0, np.int64)


def sort_items(*keys: Indexes) -> tuple[Indexes, Flags]:
    """The items' stable order by these keys, and in that order, whether each one's keys are new.

    Items come nearly sorted, so this is several times as quick as `np.lexsort` or a hash table.
    """
    from_zero = [key - key.min(initial=0) for key in keys]
    cells = np.ravel_multi_index(from_zero, [key.max(initial=0) + 1 for key in from_zero])
    order = np.argsort(cells, kind="stable")
    return order, np.diff(cells[order], prepend=-1) > 0


def number_items(*keys: Indexes) -> tuple[Indexes, Indexes]:
    """Each item's rank among the distinct keys, and the first item of each rank."""
    order, is_new = sort_items(*keys)
    numbers = np.empty_like(order)
    numbers[order] = np.cumsum(is_new) - 1
    return numbers, order[is_new]


class _Parallel:
    """A dataclass of arrays of one length."""

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(*(getattr(self, part.name)[which] for part in fields(self)))  # type: ignore[arg-type]

    def __add__(self, other: Self) -> Self:
        names = [part.name for part in fields(self)]  # type: ignore[arg-type]
        return type(self)(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


@dataclass(frozen=True)
class Marks(_Parallel):
    """Modifications. Position 0 is the N-terminus, and the length + 1 the C-terminus."""

    rows: Indexes = field(default_factory=_no_indexes)
    positions: Indexes = field(default_factory=_no_indexes)
    labels: Indexes = field(default_factory=_no_indexes)  # into `Peptides.names`


@dataclass(frozen=True)
class SiteValues(_Parallel):
    """What a localizer said of places for a phosphate. NaN names a place and gives no number."""

    rows: Indexes = field(default_factory=_no_indexes)
    positions: Indexes = field(default_factory=_no_indexes)
    values: Floats = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class Peptides:
    sequences: pa.Array
    fail: Fail
    marks: Marks = field(default_factory=Marks)
    names: Sequence[str] = (PHOSPHO,)  # label 0 is always the phosphate
    probabilities: SiteValues = field(default_factory=SiteValues)
    scores: SiteValues = field(default_factory=SiteValues)
    are_ascores: bool = False
    as_written: pa.Array | None = None  # ProForma to keep, or null
    placement_confidence: Floats | None = None  # for each row: one number for all its phosphates
    named_residues: frozenset[str] = frozenset()  # as in `Phospho (STYH)`

    @cached_property
    def text_and_offsets(self) -> tuple[Bytes, Indexes]:
        return bytes_of(self.sequences)

    @cached_property
    def lengths(self) -> Indexes:
        return np.diff(self.text_and_offsets[1])

    def __len__(self) -> int:
        return len(self.sequences)

    def residues(self, rows: Indexes, positions: Indexes) -> Bytes:
        """`n` and `c` at the termini, `?` beyond them."""
        text, offsets = self.text_and_offsets
        lengths = self.lengths[rows]
        is_inside = (positions >= 1) & (positions <= lengths)
        if is_inside.all():
            return text[offsets[rows] + positions - 1]
        residues = np.full(len(rows), ord("?"), np.uint8)
        residues[is_inside] = text[(offsets[rows] + positions - 1)[is_inside]]
        residues[positions == 0] = ord("n")
        residues[positions == lengths + 1] = ord("c")
        return residues

    def is_site(self, rows: Indexes, positions: Indexes) -> Flags:
        return IS_SITE[self.residues(rows, positions)]

    @property
    def is_site_phosphate(self) -> Flags:
        """For each mark: a phosphate on S, T or Y, or with no place."""
        marks = self.marks
        is_on_site = self.is_site(marks.rows, marks.positions) | (marks.positions == ANYWHERE)
        return (marks.labels == 0) & is_on_site

    def phosphates(self) -> Marks:
        return self.marks[self.is_site_phosphate]

    def check_inside(self, rows: Indexes, positions: Indexes) -> None:
        is_outside = (positions > self.lengths[rows] + 1) | (positions < ANYWHERE)
        if is_outside.any():
            row, position = rows[is_outside][0], positions[is_outside][0]
            self.fail(row, f"position {position} is outside the peptide {self.sequences[row]}")

    def labelled(
        self, rows: Indexes, positions: Indexes, codes: Indexes, spellings: pa.Array
    ) -> tuple[Self, Marks]:
        """Marks for modifications as a file spells them, and these peptides with their names."""
        self.check_inside(rows, positions)
        residues = self.residues(rows, positions)
        # Each spelling is read once for each residue that it stands on.
        labels = np.zeros((len(spellings), _N_ASCII), np.int32)
        labels[codes, residues] = 1
        spelling_list = spellings.to_pylist()
        names = {name: label for label, name in enumerate(self.names)}
        for code, residue in np.argwhere(labels).tolist():
            name = proforma_name(spelling_list[code], chr(residue))
            labels[code, residue] = names.setdefault(name, len(names))
        marks = Marks(rows, positions, labels[codes, residues].astype(np.int64))
        named = self.named_residues.union(*(residues_named_in(s or "") for s in spelling_list))
        return replace(self, names=list(names), named_residues=named), marks

    def modified(
        self, rows: Indexes, positions: Indexes, codes: Indexes, spellings: pa.Array
    ) -> Self:
        named, marks = self.labelled(rows, positions, codes, spellings)
        return replace(named, marks=self.marks + marks)

    @cached_property
    def is_phosphate_mark(self) -> Flags:
        """For each mark: a phosphate on any residue, or a localizer's decoy of one."""
        flags = np.array([name == PHOSPHO or is_decoy_phosphate(name) for name in self.names])
        return flags[self.marks.labels]

    def is_inside(self, places: Marks | SiteValues) -> Flags:
        return (places.positions >= 1) & (places.positions <= self.lengths[places.rows])

    def has_phosphate(self, places: SiteValues) -> Flags:
        return self._holds_any(self.marks[self.is_phosphate_mark], places)

    def has_other_modification(self, places: SiteValues) -> Flags:
        """Whether each of these residues holds a modification, and no phosphate."""
        others = self.marks[~self.is_phosphate_mark]
        return self._holds_any(others, places) & ~self.has_phosphate(places)

    def _holds_any(self, marks: Marks, places: SiteValues) -> Flags:
        marks = marks[self.is_inside(marks)]
        is_marked = np.zeros(len(self.text_and_offsets[0]) + 1, bool)
        is_marked[self.index(marks.rows, marks.positions)] = True
        at = self.index(places.rows, places.positions)
        return is_marked.take(at, mode="clip") & self.is_inside(places)

    def with_sums_split(self) -> Self:
        """A label and a phosphate on the first residue, which were written as one mass."""
        labels = [label_beside_phosphate(name) for name in self.names]
        if not any(labels):
            return self
        marks, names = self.marks, {name: number for number, name in enumerate(self.names)}
        own = np.array([names.setdefault(label, len(names)) if label else -1 for label in labels])
        is_sum = (own[marks.labels] >= 0) & ((marks.positions == 0) | (marks.positions == 1))
        is_sum &= self.is_site(marks.rows, np.ones_like(marks.rows))
        rows, zeros = marks.rows[is_sum], np.zeros(is_sum.sum(), np.int64)
        parts = Marks(rows, zeros, own[marks.labels[is_sum]]) + Marks(rows, zeros + 1, zeros)
        return replace(self, marks=marks[~is_sum] + parts, names=list(names))

    def localized(self, probabilities: SiteValues) -> Self:
        """With a localizer's probabilities, and the phosphates where it puts them.

        An engine's placement stands in a tie, and where the probabilities leave room for it.
        """
        if not len(probabilities.rows):
            return self
        self.check_inside(probabilities.rows, probabilities.positions)
        return self.with_sums_split()._moved_to(probabilities[self.is_inside(probabilities)])

    def _moved_to(self, given: SiteValues) -> Self:
        # A number on another residue is a phosphate's, unless something else sits there.
        if not (is_site := self.is_site(given.rows, given.positions)).all():
            given = given[is_site | ~self.has_other_modification(given)]
        totals = np.bincount(given.rows, given.values, len(self))
        # Zeros at all of several places are a localizer's way to say that it did not score.
        is_unscored = (totals == 0) & (np.bincount(given.rows, minlength=len(self)) > 1)
        if is_unscored.any():
            given = given[~is_unscored[given.rows]]
        is_moved = (self.marks.labels == 0) & self.is_inside(self.marks)
        placed = self.marks[is_moved]
        counts = np.bincount(placed.rows, minlength=len(self))
        is_placed = np.zeros(len(self.text_and_offsets[0]), bool)
        is_placed[self.index(placed.rows, placed.positions)] = True
        was_placed = is_placed[self.index(given.rows, given.positions)]

        # Only rows where a free place beats a taken one need sorting.
        best_free = greatest_item(given.rows[~was_placed], given.values[~was_placed], len(self))
        taken = given[was_placed]
        worst_taken = -greatest_item(taken.rows, -taken.values, len(self))
        # A taken place with no number has at most what the others leave.
        is_unlisted = np.bincount(taken.rows, minlength=len(self)) < counts
        worst_taken = np.where(is_unlisted, np.fmin(worst_taken, counts - totals), worst_taken)
        moves = (best_free > np.maximum(worst_taken, 0)) & (totals < counts + EXCESS)
        moves &= np.bincount(given.rows, minlength=len(self)) >= counts
        ranked, was_placed = given[moves[given.rows]], was_placed[moves[given.rows]]
        ranked = ranked[np.lexsort((~was_placed, -ranked.values, ranked.rows))]
        ranks = np.arange(len(ranked.rows)) - np.searchsorted(ranked.rows, ranked.rows)
        best = ranked[ranks < counts[ranked.rows]]
        marks = self.marks[~(is_moved & moves[self.marks.rows])]
        marks += Marks(best.rows, best.positions, np.zeros_like(best.rows))
        is_kept = ~any_item(given.rows, np.ones(len(given.rows), bool), len(self))
        kept = self.probabilities[is_kept[self.probabilities.rows]]
        return replace(self, marks=marks, probabilities=kept + given)

    def index(self, rows: Indexes, positions: Indexes) -> Indexes:
        """Into the text of all the sequences."""
        return self.text_and_offsets[1][rows] + positions - 1
