"""ProForma with its phosphates put in new places."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, encode, group
from lmphos.errors import InputError

_TAG = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
_PHOSPHO = r"\[Phospho(?:#[^\]]*)?\]"
_TIMES = r"(?:\^\d+)?"
_RESIDUE = re.compile(rf"{_TAG}|([A-Z])")


def write_placements(
    peptidoforms: pa.ChunkedArray, psm: np.ndarray, offsets: Indexes, placements: Sequence[Flags]
) -> list[pa.Array]:
    """For each placement, the peptidoforms with `[Phospho]` at the chosen (psm, offset) pairs."""
    codes, reported = encode(peptidoforms.fill_null(""))
    bare = reported
    for pattern, kept in [
        (rf"([STY](?:{_TAG})*?){_PHOSPHO}", r"\1"),
        (r"\[#[^\]]*\]", ""),
        # Phosphates with no place stand first, before any other such modification and a `?`.
        (rf"^\[Phospho\]{_TIMES}(?:\?|((?:{_TAG}{_TIMES})+\?))", r"\1"),
    ]:
        bare = pc.replace_substring_regex(bare, pattern, kept)
    bare_codes, bare = encode(bare)
    written = []
    for chosen in placements:
        ends = np.searchsorted(psm[chosen], np.arange(len(codes) + 1))
        lists = pa.LargeListArray.from_arrays(ends, offsets[chosen])
        places = pc.binary_join(lists.cast(pa.list_(pa.string())), ",")
        numbers, first = group(bare_codes[codes], encode(places)[0])
        texts = map(
            _insert, bare.take(bare_codes[codes[first]]).to_pylist(), lists.take(first).to_pylist()
        )
        written.append(pa.array(texts, pa.string()).take(numbers))
    return written


def _insert(peptidoform: str, offsets: list[int]) -> str:
    if offsets:
        ends = [found.end() for found in _RESIDUE.finditer(peptidoform) if found[1]]
        if offsets[-1] > len(ends):
            raise InputError(
                f"the peptidoform {peptidoform[:80]!r} is not that of its row's peptide"
            )
        for end in (ends[offset - 1] for offset in reversed(offsets)):
            peptidoform = f"{peptidoform[:end]}[Phospho]{peptidoform[end:]}"
    return peptidoform
