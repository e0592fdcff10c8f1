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
        depths = np.zeros(len(places) + 1, np.int32)  # before each place, and after the last
        np.cumsum(steps.take(places), out=depths[1:])
        is_outside = depths == 0
        opens, closes = (places.compress(side) for side in (is_outside[:-1], is_outside[1:]))
        is_unbalanced = np.diff(depths.take(np.searchsorted(places, offsets))) != 0
        if not is_unbalanced.any() and depths.min() < 0:
            is_unbalanced = any_item(owners_of(places, offsets), depths[1:] < 0, len(strings))
        if is_unbalanced.any():
            opens = closes = places[:0]
        return cls(text, offsets, opens, closes, owners_of(opens, offsets), is_unbalanced)

    def tags(self) -> pa.Array:
        return pieces(self.text, self.opens + 1, self.closes)

    def outside(self, keep_opening: bool = False) -> tuple[Bytes, Indexes, Indexes]:
        """The text without the tags, its offsets, and where each tag stood in it."""
        starts, ends = self.opens + keep_opening, self.closes + 1
        if not len(starts):
            return self.text, self.offsets, starts
        kept, _ = bytes_of(pieces(self.text, np.append(0, ends), np.append(starts, len(self.text))))
        removed = np.concatenate([[0], np.cumsum(ends - starts)])
        offsets = self.offsets - removed[np.searchsorted(self.opens, self.offsets)]
        return kept, offsets, starts - removed[:-1]
