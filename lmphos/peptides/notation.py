"""The one parser of modified sequences.

Its own grammar is residues with tags in any brackets: `[Acetyl]-AS[Phospho]K`, `_(ac)AS(ph)K_`,
`n[43]AS[167]K`, `.(Acetyl)AS(UniMod:21)K`. `NOTATIONS` rewrites the other spellings into that.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, encode, flags_of
from lmphos.columns.ragged import any_item
from lmphos.columns.text import bytes_of, holds, nth_items, strings_of
from lmphos.files.cells import parse_numbers
from lmphos.files.sheet import Rows
from lmphos.peptides.alternatives import with_alternatives
from lmphos.peptides.brackets import Brackets, owners_of
from lmphos.peptides.modifications import PHOSPHO
from lmphos.peptides.modified import (
    ANYWHERE,
    MAX_MODIFICATIONS,
    MAX_PEPTIDE_RESIDUES,
    Fail,
    Peptides,
    number_items,
)

_MAX_CHARACTERS = 50 * MAX_PEPTIDE_RESIDUES
_TAG = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
_PLAIN_TAG = r"^([^\[\]#]+|(Phospho)?#\w+(\([\d.eE+-]+\))?)$"
_PHOSPHORESIDUES = pa.array(["pS", "pT", "pY"])  # in `AL(pS)PR` the tag is the residue itself
_ANY_TAG = rf"{_TAG}|\((?:[^()]|\([^()]*\))*\)"


def _spread_range(found: re.Match[str]) -> str:
    """`(ST)[Phospho]` as a group with a member on each residue."""
    text = found[1]
    for number, tag in enumerate(re.findall(_TAG, found[2])):
        name = f"#range{found.start()}x{number}"
        members = re.sub(rf"({_TAG})|[A-Z]", lambda m, n=name: m[1] or f"{m[0]}[{n}]", text)
        text = members.replace(f"[{name}]", f"{tag[:-1]}{name}]", 1)
    return text


def _unplaced(found: re.Match[str]) -> str:
    tags = re.findall(rf"({_TAG})(?:\^(\d\d?))?", found[0])
    return "".join((tag if "#" in tag else f"{tag[:-1]}#?]") * int(n or 1) for tag, n in tags)


def _outside_tags(pattern: str, replacement: str) -> tuple[str, Callable[[re.Match[str]], str]]:
    return rf"{pattern}|{_ANY_TAG}", lambda m: m.expand(replacement) if m.lastindex else m[0]


NOTATIONS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"^(?:<(?:[^<>\[]|\[[^\[\]]*\])*>)+", ""),  # ProForma's isotopes and fixed modifications
    (r"^(?:\{[^{}]*\})+", lambda m: m[0].replace("{", "[").replace("}", "#?]")),  # labile
    (r"(?:/-?\d+(?:\[[^\[\]]*\])?|(?<=_)\.\d+|(?<=[A-Z)}\]])1?\d)$", ""),  # a charge
    (rf"^(?:{_TAG}(?:\^\d\d?)?)+\?", _unplaced),  # [Phospho]^2?ASTK
    (rf"\(((?:[A-Z](?:{_TAG})*)+)\)((?:{_TAG}){{1,10}})(?!\[)", _spread_range),
    _outside_tags(r"\s()", ""),
    (rf"^(?!n\[)[a-z](?:[a-z]|{_ANY_TAG})*$", lambda m: _in_capitals(m[0])),
    _outside_tags(r"p([STY])", r"\1[Phospho]"),  # ApSTK
    _outside_tags(r"([+-]\d+(?:\.\d+)?)", r"[\1]"),  # AS+79.966TK
]


def _in_capitals(text: str) -> str:
    return re.sub(rf"({_ANY_TAG})|[a-z]+", lambda m: m[1] or m[0].upper(), text)


@dataclass(frozen=True)
class Tagged:
    """Bare sequences, and the text in each pair of brackets."""

    sequences: pa.Array
    rows: Indexes
    positions: Indexes
    tags: pa.Array
    brackets: np.ndarray  # the opening byte of each tag
    is_odd: Flags  # for each row: outside the grammar


def split_tags(written: pa.Array, fail: Fail) -> Tagged:
    """Null gives an empty sequence."""
    written = _without_flanks(written)
    tagged = _split(written, fail)
    if holds(tagged.tags, "p") and pc.is_in(tagged.tags, _PHOSPHORESIDUES).true_count:
        written = pc.replace_substring_regex(written, r"[(\[{]p([STY])[)\]}]", r"\1[Phospho]")
        tagged = _split(written, fail)
    if not tagged.is_odd.any():
        return tagged
    codes, distinct = encode(written.filter(tagged.is_odd))
    rewritten = pa.array([_rewrite(text) for text in distinct.to_pylist()], pa.string())
    tagged = _split(pc.replace_with_mask(written, tagged.is_odd, rewritten.take(codes)), fail)
    if tagged.is_odd.any():
        row = int(tagged.is_odd.argmax())
        fail(
            row,
            f"cannot read the peptide {written[row].as_py()[:80]!r}: write residues in capitals "
            "and modifications in brackets, as in AS[Phospho]TK",
        )
    return tagged


def _rewrite(text: str) -> str:
    if len(text) <= _MAX_CHARACTERS and text.count("[") + text.count("(") <= MAX_MODIFICATIONS:
        for pattern, replacement in NOTATIONS:
            text = re.sub(pattern, replacement, text)
    return text


def _without_flanks(written: pa.Array) -> pa.Array:
    """`K.PEPTIDE.R`, `-.PEPTIDE.-` and `[K].PEPTIDE.[RG]`."""
    text, offsets = bytes_of(written)
    if len(text) < 5:
        return written
    starts, ends = offsets[:-1], offsets[1:]

    def is_dot(places: Indexes) -> Flags:
        return text.take(places, mode="clip") == ord(".")

    is_flanked = (ends - starts >= 5) & is_dot(starts + 1) & is_dot(ends - 2)
    if is_flanked.any():
        inner = pc.utf8_slice_codeunits(written, 2, -2)
        written = inner if is_flanked.all() else pc.if_else(is_flanked, inner, written)
    if (text.take(starts, mode="clip") == ord("[")).any() and holds(written, "]."):
        return pc.replace_substring_regex(written, r"^\[[A-Z-]+\]\.(.*)\.\[[A-Z-]+\]$", r"\1")
    return written


def _split(written: pa.Array, fail: Fail) -> Tagged:
    found = Brackets.of(written)
    if found.is_unbalanced.any():
        row = int(found.is_unbalanced.argmax())
        fail(row, f"the brackets in {written[row].as_py()[:80]!r} do not match")
    text, offsets, tag_places = found.outside()
    is_residue = (text >= ord("A")) & (text <= ord("Z"))
    others = np.flatnonzero(~is_residue)
    other_rows, signs = owners_of(others, offsets), text[others]
    bare_offsets = offsets - np.searchsorted(others, offsets)
    lengths = np.diff(bare_offsets)
    sequences = strings_of(text[is_residue] if len(others) else text, bare_offsets)
    positions = tag_places - np.searchsorted(others, tag_places) - bare_offsets[found.rows]

    # Only signs of the termini, and a charge, may stand beside the residues.
    before = others - np.arange(len(others)) - bare_offsets[other_rows]
    is_first, is_last = before == 0, before == lengths[other_rows]
    precedes_tag = np.zeros(len(text) + 2, bool)
    precedes_tag[tag_places] = True
    is_sign = np.isin(signs, list(b"_-.")) & (is_first | is_last)
    is_letter = ((signs == ord("n")) & is_first) | ((signs == ord("c")) & is_last)
    is_charge = (signs > ord("0")) & (signs <= ord("9")) & (others + 1 == offsets[other_rows + 1])
    is_charge &= text[others - 1] != ord("-")
    is_allowed = is_sign | is_charge | (is_letter & precedes_tag[others + 1])
    is_odd = any_item(other_rows, ~is_allowed, len(written))
    is_odd |= (lengths == 0) & (np.diff(found.offsets) > 0)

    c_terminus = offsets[1:].copy()
    np.minimum.at(c_terminus, other_rows[is_last], others[is_last])
    positions += tag_places > c_terminus[found.rows]
    brackets = found.text[found.opens]
    following = found.text.take(found.closes + 1, mode="clip")
    is_range = (brackets == ord("(")) & (following == ord("["))
    is_range &= found.closes + 1 < found.offsets[found.rows + 1]
    is_labile = (brackets == ord("{")) & (found.opens == found.offsets[found.rows])
    tags = found.tags()
    if is_range.any():
        is_range &= flags_of(pc.match_substring_regex(tags, r"^([A-Z](\[.*\])?)+$"))
    is_odd |= any_item(found.rows, is_range | is_labile, len(written))
    return Tagged(sequences, found.rows, positions, tags, brackets, is_odd)


def peptides_of(rows: Rows) -> Peptides:
    return parse_peptides(rows.text("peptide"), rows.fail)


def parse_peptides(written: pa.Array, fail: Fail) -> Peptides:
    tagged = split_tags(written, fail)
    codes, tags = encode(tagged.tags)
    rows, positions = tagged.rows, tagged.positions
    peptides = Peptides(tagged.sequences, fail)

    is_chance = flags_of(pc.match_substring_regex(tags, r"^(0([.,]\d*)?|1([.,]0*)?)$|%$"))[codes]
    if (is_chance := is_chance & peptides.is_site(rows, positions)).any():
        fail(
            rows[is_chance][0],
            "the peptide has probabilities where modifications belong; write them as "
            "AS[Phospho#g1(0.6)]T[#g1(0.4)]K",
        )
    if not holds(tags, "#"):
        return peptides.modified(rows, positions, codes, tags)
    return _with_groups(peptides, tagged, codes, tags, written)


def _with_groups(
    peptides: Peptides, tagged: Tagged, codes: Indexes, tags: pa.Array, written: pa.Array
) -> Peptides:
    """Tags of the form `name#group(probability)`, in which each part may be missing."""
    rows, positions = tagged.rows, tagged.positions
    names, labels, numbers = _tag_parts(tags)
    values, is_bad = parse_numbers(numbers)
    if is_bad.any():
        tag = int(is_bad.argmax())
        peptides.fail(rows[codes == tag][0], f"cannot read the probability in [{tags[tag]}]")
    has_name = flags_of(pc.not_equal(names, ""))[codes]
    is_unplaced = flags_of(pc.equal(labels, "?"))[codes]
    is_link = flags_of(pc.or_(pc.starts_with(labels, "XL"), pc.equal(labels, "BRANCH")))
    is_grouped = (flags_of(labels.is_valid()) & ~is_link)[codes] & ~is_unplaced
    positions = np.where(is_unplaced, ANYWHERE, positions)
    name_codes, spellings = encode(names)
    peptides, named = peptides.labelled(
        rows[has_name], positions[has_name], name_codes[codes[has_name]], spellings
    )
    peptides = replace(peptides, marks=named[~is_grouped[has_name]])

    groups, firsts = number_items(rows[is_grouped], encode(labels)[0][codes[is_grouped]])
    group_labels = np.full(len(firsts), -1)
    group_labels[groups[has_name[is_grouped]]] = named.labels[is_grouped[has_name]]
    members = replace(named, rows=rows[is_grouped], positions=positions[is_grouped])
    members = replace(members, labels=group_labels[groups])
    if (members.labels < 0).any():
        row = members.rows[members.labels < 0][0]
        peptides.fail(row, f"a group in {written[row].as_py()[:80]!r} names no modification")
    values, is_preferred = values[codes[is_grouped]], has_name[is_grouped]
    # Over the whole peptide, since writers deal a site's probability to any one of its groups.
    excess = np.bincount(members.rows, np.where(values <= 1, values, 0) - is_preferred)
    if (excess > 0.5).any():
        row = int((excess > 0.5).argmax())
        cause = "add up to more than its modifications; write the name on each site that has one"
        peptides.fail(row, f"the probabilities in {written[row].as_py()[:80]!r} {cause}")
    # A group that has the name on several members stands for that many modifications.
    is_further = is_preferred.copy()
    is_further[np.flatnonzero(is_preferred)[number_items(groups[is_preferred])[1]]] = False
    further = members[is_further]
    further = replace(
        further, positions=np.where(np.isnan(values[is_further]), ANYWHERE, further.positions)
    )
    peptides = replace(peptides, marks=peptides.marks + further)
    peptides = with_alternatives(peptides, members, groups, values, is_preferred)

    # ProForma with groups of phosphates is kept, if later steps can read it as it is.
    size, (text, offsets) = len(peptides), bytes_of(written)
    is_other = ~flags_of(pc.match_substring_regex(tags, _PLAIN_TAG))[codes] | (
        tagged.brackets != ord("[")
    )
    is_other[has_name] |= (named.labels == 0) != flags_of(pc.equal(names, PHOSPHO))[codes[has_name]]
    n_in_tags = np.bincount(rows, pc.binary_length(tags).to_numpy()[codes] + 2, size)
    n_dashes = text.take(offsets[:-1], mode="clip") == ord("[")
    is_kept = np.diff(offsets) == peptides.lengths + n_in_tags + n_dashes
    is_kept &= ~any_item(rows, is_other, size) & any_item(rows, is_grouped, size)
    return replace(peptides, as_written=pc.if_else(is_kept, written, None))


def _tag_parts(tags: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    def halves(text: pa.Array, separator: str) -> tuple[pa.Array, pa.Array]:
        parts = pc.split_pattern(text, separator, max_splits=1)
        return nth_items(parts, 0), nth_items(parts, 1)

    names, rest = halves(tags, "#")
    labels, numbers = halves(halves(rest, "|")[0], "(")
    return names, labels, pc.utf8_rtrim(numbers, ")")
