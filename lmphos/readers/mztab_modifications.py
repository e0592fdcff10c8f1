"""mzTab's `modifications`: `3[MS, MS:1001876, modification probability, 0.8]|4-UNIMOD:21,0-...`."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.readers.alternatives import with_alternatives
from lmphos.readers.brackets import Brackets, pieces, strings_of
from lmphos.readers.localization import with_site_terms
from lmphos.readers.peptides import ANYWHERE, Peptides, SiteValues
from lmphos.tables.arrays import Floats, encode, expand
from lmphos.tables.sheet import parse_numbers

# With each parameter shortened to its opening bracket, a file has few distinct entries.
_PLACE = r"(?:\d{1,6}|null)\s*\[*\s*"
_ENTRY = re.compile(
    rf"(?i)\s*(?:(?P<places>{_PLACE}(?:\|\s*{_PLACE})*)-)?\s*"
    r"(?:(?P<name>[a-z][^\[|]*)(?P<rest>[\[|\s]*)|\[[\[|\s]*)"
)


def with_modifications(peptides: Peptides, written: pa.Array) -> tuple[Peptides, Floats]:
    """Also gives each PSM's false localization rate."""
    # Parentheses are part of formulas and names here, and need not match.
    hidden = pc.replace_substring(pc.replace_substring(written, "(", "\x01"), ")", "\x02")
    brackets = Brackets.of(hidden)
    if brackets.is_unbalanced.any():
        row = int(brackets.is_unbalanced.argmax())
        peptides.fail(row, f"the brackets in {written[row].as_py()[:80]!r} do not match")
    text, offsets, _ = brackets.outside(keep_opening=True)
    lists = pc.split_pattern(strings_of(text, offsets), ",")
    entry_rows = pc.list_parent_indices(lists).to_numpy()
    codes, entries = encode(lists.flatten())

    names, members, sizes, n_parameters = [], [], [], []
    for code, entry in enumerate(entries.to_pylist()):
        parsed = _parse_entry(entry)
        if parsed is None:
            row = entry_rows[codes == code][0]
            peptides.fail(row, f"cannot read the modifications {written[row].as_py()[:80]!r}")
        names.append(parsed[0])
        members.extend(parsed[1])
        sizes.append(len(parsed[1]))
        n_parameters.append(entry.count("["))
    counts, in_entries = np.array(sizes, np.int64), np.array(n_parameters, np.int64)[codes]
    groups, numbers = expand((np.cumsum(counts) - counts)[codes], counts[codes])
    positions, first_parameters, n_own = np.array(members, np.int64).reshape(-1, 3)[numbers].T
    rows = entry_rows[groups]
    peptides, marks = peptides.labelled(
        rows, positions, pa.array(names, pa.string()).take(codes[groups])
    )

    first_parameters = first_parameters + (np.cumsum(in_entries) - in_entries)[groups]
    owners, parameters = expand(first_parameters, n_own * (marks.labels == 0))
    terms, values = _terms_and_values(brackets, parameters)
    given = SiteValues(rows[owners], positions[owners], values)
    given_probabilities, peptides, rates = with_site_terms(peptides, given, terms)
    probabilities = np.full(len(rows), np.nan)
    np.fmax.at(probabilities, owners, given_probabilities)

    is_sole = (counts[codes][groups] == 1) & np.isnan(probabilities)
    peptides = replace(peptides, marks=peptides.marks + marks[is_sole])
    is_preferred = np.zeros((~is_sole).sum(), bool)
    groups = encode(groups[~is_sole])[0]
    peptides = with_alternatives(
        peptides, marks[~is_sole], groups, probabilities[~is_sole], is_preferred
    )
    return peptides, rates


def _parse_entry(entry: str) -> tuple[str, list[tuple[int, int, int]]] | None:
    """The name, and for each place its position, first parameter and number of parameters."""
    if entry.strip().lower() in ("", "0", "null"):
        return "", []
    found = _ENTRY.fullmatch(entry) if len(entry) < 10_000 else None
    if found is None:
        return None
    if found["name"] is None:  # a neutral loss
        return "", []
    places, n_before = [], 0
    for place in (found["places"] or "null").split("|"):
        digits = re.sub(r"\D", "", place)
        places.append((int(digits) if digits else ANYWHERE, n_before, place.count("[")))
        n_before += place.count("[")
    name = found["name"].strip().replace("\x01", "(").replace("\x02", ")")
    return re.sub(r"(?i)^CHEMMOD:(?:(?=[+-])|(?=(\d))|)", _sign_for_mass, name), places


def _sign_for_mass(found: re.Match[str]) -> str:
    return "+" if found[1] else ""


def _terms_and_values(brackets: Brackets, parameters: np.ndarray) -> tuple[pa.Array, Floats]:
    """What stands before and after each parameter's last comma."""
    opens, closes = brackets.opens[parameters], brackets.closes[parameters]
    commas = np.append(-1, np.flatnonzero(brackets.text == ord(",")))
    last = np.maximum(commas[np.searchsorted(commas, closes) - 1], opens)
    terms = pieces(brackets.text, opens, last)
    values = pc.utf8_trim(pieces(brackets.text, last + 1, closes), ' "%')
    return terms, parse_numbers(values)[0]
