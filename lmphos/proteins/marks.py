"""The marks by which a protein's name says that it is a decoy or a contaminant."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, flags_of
from lmphos.proteins.protein import Protein

# A mark stands first, or after the database. Further on, REV_HV1H2 is a real entry name.
_START = r"(?i)^(?:(?:sp|tr)\|)?"
DECOY_NAME = (
    _START + r"(?:(?:decoy|rev|reversed?|random|rnd|shuffled?|scrambled|xxx)[_:|\-]+|#+[a-z]+#+_?)"
    r"|[_\-](?:decoy|reversed)(?:$|\|)"
)
CONTAMINANT_NAME = _START + r"(?:con|cont|contam|contaminants?|crap)[_:|\-]+"
_SEPARATOR = re.compile(r"[_:#\-]+|(?=(?:sp|tr)\|)")
_LONGEST_PREFIX = 30


def has_mark(names: pa.Array, pattern: str) -> Flags:
    return flags_of(pc.match_substring_regex(names, pattern))


def has_prefix(names: pa.Array, prefixes: Iterable[str]) -> Flags:
    """First, or after the database as in `sp|XX_P04637|`."""
    flags = np.zeros(len(names), bool)
    for prefix in prefixes:
        for database in ("", "sp|", "tr|"):
            flags |= flags_of(pc.starts_with(names, database + prefix))
    return flags


def prefixes_before(name: str, known: Container[str]) -> Iterator[str]:
    """Each start of the name that leaves one of the known names."""
    for found in _SEPARATOR.finditer(name, 1, _LONGEST_PREFIX):
        if name[found.end() :] in known:
            yield name[: found.end()]


def with_rearranged_twins(
    marked: Flags, proteins: Sequence[Protein], index: Mapping[str, int]
) -> tuple[Flags, set[str]]:
    """Adds each record with another's name and an affix, and its residues in another order.

    Also gives the prefixes of which most records are such twins; all of those are decoys.
    """
    flags = marked.copy()
    n_twins: Counter[str] = Counter()
    for number in np.flatnonzero(~flags).tolist():
        name, sequence, _ = proteins[number]
        affixed = [(prefix, name[len(prefix) :]) for prefix in prefixes_before(name, index)]
        for prefix, bare in [*affixed, ("", name.rpartition("_")[0])]:
            if (other := index.get(bare)) is not None:
                twin = proteins[other].sequence
                if twin != sequence and sorted(twin) == sorted(sequence):
                    flags[number] = True
                    n_twins[prefix] += 1
    prefixes: set[str] = set()
    for prefix, count in n_twins.most_common(10):
        is_prefixed = has_prefix(pa.array(list(index), pa.string()), [prefix])
        if prefix and 2 * count > is_prefixed.sum():
            prefixes.add(prefix)
            flags |= is_prefixed
    return flags, prefixes
