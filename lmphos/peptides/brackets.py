"""Whole columns of text split at their outermost brackets, with no loop over the rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

from lmphos.columns.arrays import Flags, Indexes
from lmphos.columns.ragged import any_item
from lmphos.columns.text import Bytes, bytes_of, pieces


@cache
def _steps(opening: bytes, closing: bytes) -> bytes:
    """For each byte, how it changes the depth."""
    return bytes(1 if code in opening else 255 if code in closing else 0 for code in range(256))


def owners_of(places: Indexes, offsets: Indexes) -> Indexes:
    """The string that holds each of these places, which are in order."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(np.searchsorted(places, offsets)))


@dataclass(frozen=True)
class Brackets:
    """`A[x(1)]B(y)` has the tags `x(1)` and `y`, and `AB` outside them."""

    text: Bytes
    offsets: Indexes
    opens: Indexes  # of each tag's opening bracket in `text`
    closes: Indexes
    rows: Indexes  # of each tag
    is_unbalanced: Flags  # of each row; if any is, no tag is given

    @classmethod
    def of(cls, strings: pa.Array, opening: bytes = b"([{", closing: bytes = b")]}") -> "Brackets":
        text, offsets = bytes_of(strings)
        steps = np.frombuffer(text.tobytes().translate(_steps(opening, closing)), np.int8)
        places = np.flatnonzero(steps != 0)
        steps, rows = steps[places], owners_of(places, offsets)
        depths = np.cumsum(steps)
        is_unbalanced = np.bincount(rows, steps, len(strings)) != 0
        if not is_unbalanced.any():
            is_unbalanced = any_item(rows, depths < 0, len(strings))
        if is_unbalanced.any():
            return cls(text, offsets, places[:0], places[:0], rows[:0], is_unbalanced)
        is_open = (steps == 1) & (depths == 1)
        return cls(
            text, offsets, places[is_open], places[depths == 0], rows[is_open], is_unbalanced
        )

    def tags(self) -> pa.Array:
        return pieces(self.text, self.opens + 1, self.closes)

    def outside(self, keep_opening: bool = False) -> tuple[Bytes, Indexes, Indexes]:
        """The text without the tags, its offsets, and where each tag stood in it."""
        starts, ends = self.opens + keep_opening, self.closes + 1
        if not len(starts):
            return self.text, self.offsets, starts
        bounds = np.concatenate([[0], np.column_stack([starts, ends]).ravel(), [len(self.text)]])
        is_kept = np.repeat(np.arange(len(bounds) - 1) % 2 == 0, np.diff(bounds))
        removed = np.concatenate([[0], np.cumsum(ends - starts)])
        offsets = self.offsets - removed[np.searchsorted(self.opens, self.offsets)]
        return self.text[is_kept], offsets, starts - removed[:-1]
