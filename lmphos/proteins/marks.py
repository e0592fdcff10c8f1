"""The marks by which a protein's name says that it is a decoy or a contaminant."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.proteins.protein import Protein
from lmphos.tables.arrays import Flags, flags_of

# A mark stands first, or after the database. Further on, REV_HV1H2 is a real entry name.
_START = r"(?i)^(?:(?:sp|tr)\|)?"
DECOY_NAME = (
    _START + r"(?:(?:decoy|rev|reversed?|random|rnd|shuffled?|scrambled|xxx)[_:|\-]+|#+[a-z]+#+_?)"
    r"|[_\-](?:decoy|reversed)(?:$|\|)"
)
CONTAMINANT_NAME = _START + r"(?:con|cont|contam|contaminants?|crap)[_:|\-]+"


def has_mark(names: pa.Array, pattern: str) -> Flags:
    return flags_of(pc.match_substring_regex(names, pattern))


def with_rearranged_twins(
    marked: Flags, proteins: Sequence[Protein], index: Mapping[str, int]
) -> Flags:
    """Adds each record with another's name and an affix, and its residues in another order."""
    flags = marked.copy()
    for number in np.flatnonzero(~flags).tolist():
        name, sequence, _ = proteins[number]
        for bare in (name.partition("_")[2].lstrip("_"), name.rpartition("_")[0]):
            if (other := index.get(bare)) is not None:
                twin = proteins[other].sequence
                flags[number] |= twin != sequence and sorted(twin) == sorted(sequence)
    return flags
