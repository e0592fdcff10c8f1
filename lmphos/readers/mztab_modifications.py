"""mzTab's `modifications`: `3[MS, MS:1001876, modification probability, 0.8]|4-UNIMOD:21,0-...`."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, encode
from lmphos.columns.ragged import ranges
from lmphos.columns.text import pieces, strings_of
from lmphos.files.cells import parse_numbers
from lmphos.peptides.alternatives import with_alternatives
from lmphos.peptides.brackets import Brackets
from lmphos.peptides.modified import ANYWHERE, Peptides, SiteValues, number_items
from lmphos.readers.listed_modifications import signed
from lmphos.readers.localization import with_site_terms

# One place, with each parameter shortened to its opening bracket. A file has few distinct ones.
_PLACE = re.compile(
    r"(?i)(?:(?P<at>\d{1,6}|null)(?P<own>[\[\s]*)(?:(?P<goes_on>\|$)|-))?"
    r"(?:(?P<name>\s*[a-z][^\[|]*)?[\[|\s]*)"
)


class _Place(NamedTuple):
    position: int = ANYWHERE
    n_parameters: int = 0  # of the position, and not of what follows the name
    name: str | None = None  # only the last of several alternatives has it
    goes_on: bool = False


def with_modifications(peptides: Peptides, written: pa.Array) -> tuple[Peptides, Floats]:
    """Also gives each PSM's false localization rate."""
    brackets = Brackets.of(written, b"[", b"]")
    if brackets.is_unbalanced.any():
        row = int(brackets.is_unbalanced.argmax())
        peptides.fail(row, f"the brackets in {written[row].as_py()[:80]!r} do not match")
    text, offsets, _ = brackets.outside(keep_opening=True)
    lists = pc.split_pattern(pc.replace_substring(strings_of(text, offsets), "|", "|,"), ",")
    rows = pc.list_parent_indices(lists).to_numpy()
    codes, items = encode(lists.flatten())
    places = []
    for code, item in enumerate(items.to_pylist()):
        if (place := _parse_place(item.strip())) is None:
            row = rows[codes == code][0]
            peptides.fail(row, f"cannot read the modifications {written[row].as_py()[:80]!r}")
        places.append(place)

    positions, n_own, ends, has_name = (
        np.array(
            [(p.position, p.n_parameters, not p.goes_on, p.name is not None) for p in places],
            np.int64,
        )
        .reshape(-1, 4)[codes]
        .T
    )
    n_all = pc.count_substring(items, "[").to_numpy()[codes]
    groups, lasts = np.cumsum(ends) - ends, np.flatnonzero(ends)
    is_named = has_name[lasts][groups] > 0
    if (is_loose := ~is_named & (ends == 0)).any():
        row = rows[is_loose][0]
        peptides.fail(row, f"positions in {written[row].as_py()[:80]!r} have no modification")
    rows, positions, groups = rows[is_named], positions[is_named], groups[is_named]
    names = pa.array([place.name for place in places], pa.string())
    peptides, marks = peptides.labelled(rows, positions, codes[lasts][groups], names)

    first_parameters = (np.cumsum(n_all) - n_all)[is_named]
    owners, parameters = ranges(first_parameters, n_own[is_named] * (marks.labels == 0))
    terms, values = _terms_and_values(brackets, parameters)
    given = SiteValues(rows[owners], positions[owners], values)
    given_probabilities, peptides, rates = with_site_terms(peptides, given, terms)
    probabilities = np.full(len(rows), np.nan)
    np.fmax.at(probabilities, owners, given_probabilities)

    is_sole = (np.bincount(groups)[groups] == 1) & np.isnan(probabilities)
    peptides = replace(peptides, marks=peptides.marks + marks[is_sole])
    is_preferred = np.zeros((~is_sole).sum(), bool)
    groups = number_items(groups[~is_sole])[0]
    peptides = with_alternatives(
        peptides, marks[~is_sole], groups, probabilities[~is_sole], is_preferred
    )
    return peptides, rates


def _parse_place(item: str) -> _Place | None:
    if item.lower() in ("", "0", "null"):
        return _Place()
    found = _PLACE.fullmatch(item) if len(item) < 1000 else None
    if found is None or not (found["goes_on"] or found["name"] or "[" in item):
        return None
    position = int(found["at"]) if (found["at"] or "").isdecimal() else ANYWHERE
    # A parameter in place of a name is a neutral loss.
    name = found["name"] and signed(re.sub(r"(?i)^CHEMMOD:", "", found["name"].strip()))
    return _Place(position, (found["own"] or "").count("["), name, bool(found["goes_on"]))


def _terms_and_values(brackets: Brackets, parameters: np.ndarray) -> tuple[pa.Array, Floats]:
    """What stands before and after each parameter's last comma."""
    opens, closes = brackets.opens[parameters], brackets.closes[parameters]
    commas = np.append(-1, np.flatnonzero(brackets.text == ord(",")))
    last = np.maximum(commas[np.searchsorted(commas, closes) - 1], opens)
    terms = pieces(brackets.text, opens, last)
    values = pc.utf8_trim(pieces(brackets.text, last + 1, closes), ' "%')
    return terms, parse_numbers(values)[0]
