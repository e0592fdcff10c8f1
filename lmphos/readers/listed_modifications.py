"""Modifications in a column of their own, such as `3S(79.9663), N-term(229.1629)`."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import encode
from lmphos.peptides.modified import Peptides

C_TERMINUS = -2

# An item's position, residue (or "") and name. None if it cannot be read.
ItemParser = Callable[[str], tuple[int, str, str] | None]


def terminus(word: str) -> int:
    return 0 if word[0] in "Nn" else C_TERMINUS


def with_listed(peptides: Peptides, lists: pa.Array, parse: ItemParser) -> Peptides:
    rows = pc.list_parent_indices(lists).to_numpy()
    codes, items = encode(lists.flatten())
    parsed = []
    for code, item in enumerate(items.to_pylist()):
        if (found := parse(item)) is None:
            peptides.fail(rows[codes == code][0], f"cannot read the modification {item[:60]!r}")
        parsed.append(found)
    positions = np.array([position for position, _, _ in parsed], np.int64)[codes]
    positions = np.where(positions == C_TERMINUS, peptides.lengths[rows] + 1, positions)
    stated = np.array([ord(residue or "\0") for _, residue, _ in parsed], np.int64)[codes]
    if (differs := (stated > 0) & (stated != peptides.residues(rows, positions))).any():
        row, item = rows[differs][0], items[codes[differs][0]]
        peptides.fail(row, f"the modification {item} does not fit {peptides.sequences[row]}")
    names = pa.array([name for _, _, name in parsed], pa.string())
    return peptides.modified(rows, positions, codes, names)


def signed(mass: str) -> str:
    """For a number that is surely a mass shift."""
    return f"+{mass}" if re.match(r"\d", mass) else mass
