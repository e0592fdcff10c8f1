"""A batch of modified peptides as arrays, and the PSM table's columns that come from it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.proteins.sites import IS_SITE, SITE_RESIDUES
from lmphos.readers.brackets import owners_of
from lmphos.readers.modifications import PHOSPHO, proforma_name
from lmphos.tables.arrays import (
    Flags,
    Floats,
    Indexes,
    any_by,
    encode,
    list_array,
    max_by,
    nullable,
)
from lmphos.tables.psms import CANDIDATE
from lmphos.tables.text_columns import Bytes, bytes_of, strings_of

MAX_PEPTIDE_RESIDUES = 1_000
MAX_MODIFICATIONS = 1_000  # in one peptide
ANYWHERE = -1  # the position of a modification that the file does not place

Fail = Callable[[int, str], NoReturn]  # raises, given a row of the batch and a cause

_ROUNDING = 0.02  # by how much rounded probabilities may miss their sum
_KINDS = pa.array([None, "alternatives", "score", "ascore", "probability"])


def _no_indexes() -> Indexes:
    return np.zeros(0, np.int64)


def place_keys(rows: Indexes, positions: Indexes) -> Indexes:
    return rows * (int(positions.max(initial=0)) + 2) + positions + 1


def group_nearly_sorted(keys: Indexes) -> tuple[Indexes, Indexes]:
    """As `arrays.group`, numbered in the keys' order. Sorting such keys beats hashing them."""
    order = np.argsort(keys, kind="stable")
    is_new = np.diff(keys[order], prepend=-1) > 0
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

    @cached_property
    def _bytes(self) -> tuple[Bytes, Indexes]:
        return bytes_of(self.sequences)

    @cached_property
    def lengths(self) -> Indexes:
        return np.diff(self._bytes[1])

    def __len__(self) -> int:
        return len(self.sequences)

    def residues(self, rows: Indexes, positions: Indexes) -> Bytes:
        """`n` and `c` at the termini, `?` beyond them."""
        text, offsets = self._bytes
        lengths = self.lengths[rows]
        is_inside = (positions >= 1) & (positions <= lengths)
        residues = np.full(len(rows), ord("?"), np.uint8)
        residues[is_inside] = text[(offsets[rows] + positions - 1)[is_inside]]
        residues[positions == 0] = ord("n")
        residues[positions == lengths + 1] = ord("c")
        return residues

    def is_site(self, rows: Indexes, positions: Indexes) -> Flags:
        return IS_SITE[self.residues(rows, positions)]

    def phosphates(self) -> Marks:
        """Those on S, T or Y, or with no place."""
        marks = self.marks[self.marks.labels == 0]
        return marks[self.is_site(marks.rows, marks.positions) | (marks.positions == ANYWHERE)]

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
        pairs, distinct = encode(codes * 256 + self.residues(rows, positions))
        spelling_list = spellings.to_pylist()
        names = {name: label for label, name in enumerate(self.names)}
        labels = [
            names.setdefault(proforma_name(spelling_list[pair >> 8], chr(pair & 255)), len(names))
            for pair in distinct.to_pylist()
        ]
        marks = Marks(rows, positions, np.array(labels, np.int64)[pairs])
        return replace(self, names=list(names)), marks

    def modified(
        self, rows: Indexes, positions: Indexes, codes: Indexes, spellings: pa.Array
    ) -> Self:
        named, marks = self.labelled(rows, positions, codes, spellings)
        return replace(named, marks=self.marks + marks)

    def localized(self, probabilities: SiteValues) -> Self:
        """With a localizer's probabilities, and the phosphates where it puts them.

        An engine's placement stands in a tie, and where the probabilities leave room for it.
        """
        self.check_inside(probabilities.rows, probabilities.positions)
        given = probabilities[self.is_site(probabilities.rows, probabilities.positions)]
        is_moved = self.marks.labels == 0
        is_moved &= self.is_site(self.marks.rows, self.marks.positions)
        placed = self.marks[is_moved]
        counts = np.bincount(placed.rows, minlength=len(self))
        totals = np.bincount(given.rows, given.values, len(self))
        is_placed = np.zeros(len(self._bytes[0]), bool)
        is_placed[self._index(placed.rows, placed.positions)] = True
        was_placed = is_placed[self._index(given.rows, given.positions)]

        # Only rows where a free place beats a taken one need sorting.
        best_free = max_by(given.rows[~was_placed], given.values[~was_placed], len(self))
        taken = given[was_placed]
        worst_taken = -max_by(taken.rows, -taken.values, len(self))
        # A taken place with no number has at most what the others leave.
        is_unlisted = np.bincount(taken.rows, minlength=len(self)) < counts
        worst_taken = np.where(is_unlisted, np.fmin(worst_taken, counts - totals), worst_taken)
        moves = (best_free > np.maximum(worst_taken, 0)) & (totals < counts + 0.25)
        moves &= np.bincount(given.rows, minlength=len(self)) >= counts
        ranked, was_placed = given[moves[given.rows]], was_placed[moves[given.rows]]
        ranked = ranked[np.lexsort((~was_placed, -ranked.values, ranked.rows))]
        ranks = np.arange(len(ranked.rows)) - np.searchsorted(ranked.rows, ranked.rows)
        best = ranked[ranks < counts[ranked.rows]]
        marks = self.marks[~(is_moved & moves[self.marks.rows])]
        marks += Marks(best.rows, best.positions, np.zeros_like(best.rows))
        is_kept = ~any_by(given.rows, np.ones(len(given.rows), bool), len(self))
        kept = self.probabilities[is_kept[self.probabilities.rows]]
        return replace(self, marks=marks, probabilities=kept + given)

    def _index(self, rows: Indexes, positions: Indexes) -> Indexes:
        return self._bytes[1][rows] + positions - 1

    def columns(self, notes: Counter[str]) -> dict[str, pa.Array]:
        if (self.lengths > MAX_PEPTIDE_RESIDUES).any():
            self.fail(
                int(self.lengths.argmax()), f"a peptide is over {MAX_PEPTIDE_RESIDUES:,} residues"
            )
        marks = self.marks
        if (n_marks := np.bincount(marks.rows, minlength=1)).max() > MAX_MODIFICATIONS:
            self.fail(
                int(n_marks.argmax()), f"a peptide has over {MAX_MODIFICATIONS:,} modifications"
            )
        keys = place_keys(marks.rows, marks.positions) * len(self.names) + marks.labels
        order = np.argsort(keys, kind="stable")
        is_new = (np.diff(keys[order], prepend=-1) > 0) | (marks.positions[order] == ANYWHERE)
        tidy = replace(self, marks=marks[order[is_new]])

        columns = {"peptide": self.sequences, "peptidoform": tidy._proforma(), **tidy._candidates()}
        all_phosphates = np.bincount(tidy.marks.rows[tidy.marks.labels == 0], minlength=len(self))
        elsewhere = all_phosphates > columns["n_phosphates"].to_numpy()
        notes["phosphate_on_another_residue"] += int(elsewhere.sum())
        return columns

    def _candidates(self) -> dict[str, pa.Array]:
        text, offsets = self._bytes
        size, phosphates = len(self), self.phosphates()
        places = np.flatnonzero(
            np.logical_or.reduce([text == code for code in SITE_RESIDUES.encode()])
        )
        rows = owners_of(places, offsets)
        slots = np.zeros(len(text), np.int32)
        slots[places] = np.arange(len(places))

        def slots_of(given: Marks | SiteValues) -> tuple[np.ndarray, Flags]:
            is_site = self.is_site(given.rows, given.positions)
            return slots[self._index(given.rows, given.positions)[is_site]], is_site

        assigned, is_listed = np.zeros((2, len(places)), bool)
        assigned[slots_of(phosphates)[0]] = True
        probability, score = np.full((2, len(places)), np.nan)
        at, is_site = slots_of(self.scores)
        score[at] = self.scores.values[is_site]
        at, is_site = slots_of(self.probabilities)
        probability[at], is_listed[at] = self.probabilities.values[is_site], True

        n_placed = np.bincount(rows[assigned], minlength=size)
        counts = np.bincount(phosphates.rows, minlength=size)
        counts = np.minimum(counts, np.bincount(rows, minlength=size))
        has_number = ~np.isnan(probability)
        explained = np.bincount(rows, np.where(has_number, probability, assigned), size)
        has_list = any_by(rows, is_listed, size)
        names_places = any_by(rows, is_listed & ~has_number, size)
        is_complete = names_places | (has_list & (explained >= counts - _ROUNDING))
        is_complete &= np.bincount(rows[assigned | is_listed], minlength=size) >= counts
        is_kept = (counts > 0)[rows] & (assigned | is_listed | ~is_complete[rows])

        kinds = np.select(
            [
                counts == 0,
                counts > n_placed,
                any_by(rows, has_number, size),
                any_by(rows, ~np.isnan(score), size),
            ],
            [0, 1, 4, 3 if self.are_ascores else 2],
        )
        parts = [
            pa.array((places - offsets[rows] + 1)[is_kept].astype(np.int32)),
            nullable(np.minimum(probability[is_kept], 1.0)),
            pa.array(assigned[is_kept]),
            nullable(score[is_kept]),
        ]
        candidates = pa.StructArray.from_arrays(parts, fields=list(CANDIDATE))
        return {
            "n_phosphates": pa.array(counts.astype(np.int32)),
            "candidates": list_array(rows[is_kept], candidates, size),
            "localization_kind": _KINDS.take(kinds),
        }

    def _proforma(self) -> pa.Array:
        """Each sequence cut after its modified residues, and joined again with the sorted tags."""
        text, offsets = self._bytes
        marks, size = self.marks, len(self.marks.rows)
        lengths = self.lengths[marks.rows]
        # ProForma has one `?` or `-` for all the tags at a place.
        is_new = np.ones(size + 1, bool)
        is_new[1:-1] = (np.diff(marks.rows) != 0) | (np.diff(marks.positions) != 0)
        styles = np.select(
            [
                (marks.positions == ANYWHERE) & is_new[1:],
                (marks.positions == 0) & is_new[1:],
                (marks.positions > lengths) & is_new[:-1],
            ],
            [1, 2, 3],
        )
        forms = ("[{}]", "[{}]?", "[{}]-", "-[{}]")
        tags = pa.array([form.format(name) for name in self.names for form in forms])

        # One piece for each mark, and one more for each row.
        mark_pieces = np.arange(size) + marks.rows
        ends = np.empty(size + len(self), np.int64)
        row_ends = np.cumsum(np.bincount(marks.rows, minlength=len(self)) + 1)
        ends[row_ends - 1] = offsets[1:]
        ends[mark_pieces] = offsets[marks.rows] + np.clip(marks.positions, 0, lengths)
        tag_numbers = np.full(len(ends), len(tags))
        tag_numbers[mark_pieces] = marks.labels * len(forms) + styles
        after = pa.concat_arrays([tags, pa.array([""])]).take(tag_numbers)
        joined = pc.binary_join_element_wise(strings_of(text, np.append(0, ends)), after, "")
        written, piece_offsets = bytes_of(joined)
        proforma = strings_of(written, piece_offsets[np.append(0, row_ends)])
        n_unplaced = np.bincount(marks.rows[(marks.positions == ANYWHERE) & (marks.labels == 0)])
        for n in np.unique(n_unplaced[n_unplaced > 1])[::-1]:
            repeated = rf"^(\[{PHOSPHO}\]){{{n}}}([\[?])"
            proforma = pc.replace_substring_regex(proforma, repeated, rf"\1^{n}\2")
        return proforma if self.as_written is None else pc.coalesce(self.as_written, proforma)
