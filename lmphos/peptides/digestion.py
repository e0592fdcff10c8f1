"""Where proteases cut many proteins, as offsets into the text of a `SiteLayout`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmphos.columns.ragged import ranges
from lmphos.proteins.sites import SiteLayout

Offsets = NDArray[np.int64]


class Protease(NamedTuple):
    name: str
    after: str = ""
    before: str = ""
    never_before: str = ""

    def cuts_between(self, left: NDArray[np.uint8], right: NDArray[np.uint8]) -> NDArray[np.bool_]:
        after = _is_among(left, self.after) & ~_is_among(right, self.never_before)
        return after | _is_among(right, self.before)


def _is_among(text: NDArray[np.uint8], letters: str) -> NDArray[np.bool_]:
    """For a few letters, far quicker than a lookup."""
    found = np.zeros(len(text), bool)
    for code in letters.encode():
        found |= text == code
    return found


TRYPSIN = Protease("trypsin", after="KR", never_before="P")
# In the order in which a laboratory would try them.
PROTEASES = (
    TRYPSIN,
    Protease("Lys-C", after="K"),
    Protease("Glu-C", after="E"),
    Protease("Asp-N", before="D"),
    Protease("chymotrypsin", after="FLWY", never_before="P"),
    Protease("Arg-C", after="R"),
)


def find_cuts(layout: SiteLayout, protease: Protease) -> Offsets:
    """The offsets at which a peptide may start or end, in order. Proteins' ends are among them."""
    cut = np.zeros(len(layout.text) + 1, bool)
    cut[1:-1] = protease.cuts_between(layout.text[:-1], layout.text[1:])
    cut[layout.starts] = cut[layout.starts + layout.lengths] = True
    return np.flatnonzero(cut)


def within_one_protein(layout: SiteLayout, starts: Offsets, ends: Offsets) -> NDArray[np.bool_]:
    return ends <= (layout.starts + layout.lengths)[owners_of(layout, starts)]


def owners_of(layout: SiteLayout, offsets: Offsets) -> Offsets:
    return np.searchsorted(layout.starts, offsets, "right") - 1


def digest(layout: SiteLayout, protease: Protease, missed: int) -> tuple[Offsets, Offsets]:
    """The start and end (exclusive) of every peptide with up to `missed` missed cleavages."""
    cuts = find_cuts(layout, protease)
    steps = range(1, missed + 2)
    starts = np.concatenate([cuts[:-step] for step in steps])
    ends = np.concatenate([cuts[step:] for step in steps])
    inside = within_one_protein(layout, starts, ends)
    return starts[inside], ends[inside]


def peptides_around(
    layout: SiteLayout, sites: Offsets, cuts: Offsets, missed_before: int = 0, missed_after: int = 0
) -> tuple[Offsets, Offsets]:
    """The start and end of the peptide of each of these sites. It stops at the protein's ends."""
    following = np.searchsorted(cuts, layout.offsets[sites], "right")
    starts = cuts.take(following - 1 - missed_before, mode="clip")
    ends = cuts.take(following + missed_after, mode="clip")
    owners = layout.owners[sites]
    first = layout.starts[owners]
    return np.maximum(starts, first), np.minimum(ends, first + layout.lengths[owners])


def residues_of(
    text: NDArray[np.uint8], starts: Offsets, ends: Offsets
) -> tuple[NDArray[np.uint8], Offsets]:
    """The residues of these stretches of `text`, joined, and the stretch that each belongs to."""
    owners, offsets = ranges(starts, ends - starts)
    return text[offsets], owners
