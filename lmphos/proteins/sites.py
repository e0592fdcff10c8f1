"""Where the S, T and Y of many proteins are, as arrays."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

SITE_RESIDUES = "STY"


@cache
def byte_table(letters: str) -> NDArray[np.bool_]:
    """A lookup from an ASCII code to whether it is one of `letters`."""
    return np.isin(np.arange(256), list(letters.encode()))


IS_SITE = byte_table(SITE_RESIDUES)
has_site = re.compile(f"[{SITE_RESIDUES}]").search


def count_sites(sequence: str) -> int:
    return sum(map(sequence.count, SITE_RESIDUES))


@dataclass(frozen=True)
class SiteLayout:
    """Sequences joined into one array, with padding before, between and after them.

    Sites are in the order that every table and model uses: by protein, then by position.
    """

    text: NDArray[np.uint8]
    starts: NDArray[np.int64]  # of each protein in `text`
    lengths: NDArray[np.int64]
    offsets: NDArray[np.int64]  # of each site in `text`
    owners: NDArray[np.int64]  # the index of each site's protein

    @classmethod
    def of(cls, sequences: Sequence[str], padding: int = 0, pad: str = "_") -> "SiteLayout":
        gap = pad * padding
        text = np.frombuffer(gap.join(["", *sequences, ""]).encode("ascii"), np.uint8)
        lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        starts = np.cumsum(lengths + padding) - lengths
        offsets = np.flatnonzero(IS_SITE[text])
        return cls(text, starts, lengths, offsets, np.searchsorted(starts, offsets, "right") - 1)

    @property
    def positions(self) -> NDArray[np.int64]:
        """1-based, within each site's protein."""
        return self.offsets - self.starts[self.owners] + 1

    @property
    def residues(self) -> NDArray[np.uint8]:
        return self.text[self.offsets]

    @property
    def residue_numbers(self) -> NDArray[np.int64]:
        """0 for S, 1 for T and 2 for Y."""
        return np.searchsorted(list(SITE_RESIDUES.encode()), self.residues)

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of sites in each protein."""
        return np.bincount(self.owners, minlength=len(self.starts))

    def find(self, owners: NDArray, positions: NDArray) -> NDArray[np.int64]:
        """The site at each of these positions of these proteins, or -1."""
        site_at = np.full(len(self.text) + 1, -1, np.int32)
        site_at[self.offsets] = np.arange(len(self.offsets))
        is_inside = (positions >= 1) & (positions <= self.lengths[owners])
        return site_at[np.where(is_inside, self.starts[owners] + positions - 1, -1)].astype(
            np.int64
        )

    def windows(self, flank: int) -> NDArray[np.uint8]:
        """One row of ASCII codes around each site. `flank` may not exceed the padding."""
        if not len(self.offsets):
            return np.empty((0, 2 * flank + 1), np.uint8)
        return sliding_window_view(self.text, 2 * flank + 1)[self.offsets - flank]
