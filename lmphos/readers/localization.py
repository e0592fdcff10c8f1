"""The ways in which localizers write a number for each possible site."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Floats, Indexes, encode, flags_of, numbers_of
from lmphos.columns.ragged import any_item
from lmphos.columns.text import bytes_of, nth_items
from lmphos.files.cells import as_text, parse_numbers
from lmphos.files.sheet import column_key
from lmphos.peptides.modifications import PHOSPHO, proforma_name
from lmphos.peptides.modified import Peptides, SiteValues
from lmphos.peptides.notation import Tagged, split_tags

# The keys under which OpenMS and its localizers keep their results, in mzTab, mzIdentML or Parquet.
LOCALIZER_KEYS = (
    r"phosphorssiteprob(?:s|abilities)|ptmrssiteprobabilities|(?:ascore|luciphor)sitescores"
    r"|luciphorglobalflr|ascore\d+|phosphostyprobabilities"
)


def checked_fractions(peptides: Peptides, given: SiteValues, is_percent: bool) -> SiteValues:
    values = as_fractions(given.values) if is_percent else given.values
    if (is_bad := (values < 0) | (values > 1.001)).any():
        cause = f"{given.values[is_bad][0]:g} cannot be a localization probability"
        peptides.fail(given.rows[is_bad][0], cause)
    return replace(given, values=values)[~np.isnan(values)]


def as_fractions(percentages: Floats) -> Floats:
    """Rounded, so that 99.4% is exactly 0.994."""
    return np.round(percentages / 100, 14)


def numbers_in(tagged: Tagged, bracket: str = "(") -> SiteValues:
    """From `AS(0.6)T(0.4)K`, or `AS(UniMod:21){0.6}T{0.4}K2` with `{` as the bracket."""
    is_number = tagged.brackets == ord(bracket)
    values, is_bad = parse_numbers(tagged.tags.filter(is_number))
    return SiteValues(tagged.rows[is_number], tagged.positions[is_number], values)[~is_bad]


def inline_numbers(peptides: Peptides, written: pa.Array, bracket: str = "(") -> SiteValues:
    tagged = split_tags(written, peptides.fail)
    _check_same_sequences(peptides, tagged.sequences)
    return numbers_in(tagged, bracket)


def inline_probabilities(peptides: Peptides, written: pa.Array, bracket: str = "(") -> SiteValues:
    return checked_fractions(peptides, inline_numbers(peptides, written, bracket), False)


def named_percentages(peptides: Peptides, written: pa.Array) -> SiteValues:
    """From Spectronaut's `_S[Phospho (STY): 60%]M[Oxidation (M): 100%]_`."""
    tagged = split_tags(written, peptides.fail)
    _check_same_sequences(peptides, tagged.sequences)
    codes, tags = encode(tagged.tags)
    parts = pc.extract_regex(tags, r"^(?P<name>.*):\s*(?P<value>[^:%]*)%?\s*$")
    names = [name and proforma_name(name, "S") for name in parts.field("name").to_pylist()]
    values, _ = parse_numbers(as_text(parts.field("value")))
    given = SiteValues(tagged.rows, tagged.positions, values[codes])
    is_phosphate = np.array([name == PHOSPHO for name in names], bool)
    return checked_fractions(peptides, given[is_phosphate[codes]], True)


def _check_same_sequences(peptides: Peptides, sequences: pa.Array) -> None:
    differs = flags_of(pc.not_equal(sequences, peptides.sequences))
    if (differs := differs & (np.diff(bytes_of(sequences)[1]) > 0)).any():
        row = int(differs.argmax())
        peptides.fail(
            row, f"the localization is of {sequences[row]}, not of {peptides.sequences[row]}"
        )


def listed_percentages(peptides: Peptides, written: pa.Array) -> SiteValues:
    """From phosphoRS and ptmRS: `S(6): 99.4; T(8): 0.6` or `S6(Phospho): 99.4`.

    Words such as `Too many isoforms` give nothing.
    """
    lists = pc.split_pattern(written, ";")
    rows = pc.list_parent_indices(lists).to_numpy()
    codes, items = encode(lists.flatten())
    parts = pc.extract_regex(
        items, r"^\s*[A-Z]\(?(?P<at>\d{1,4})(?:\)|\((?P<name>.*)\))\s*:\s*(?P<value>[^%]*)%?\s*$"
    )
    name_codes, names = encode(parts.field("name"))
    is_phosphate = [not name or proforma_name(name, "S") == PHOSPHO for name in names.to_pylist()]
    is_read = flags_of(parts.is_valid()) & np.array(is_phosphate, bool)[name_codes]
    positions = np.nan_to_num(numbers_of(as_text(parts.field("at")))).astype(np.int64)
    values, _ = parse_numbers(as_text(parts.field("value")))
    given = SiteValues(rows, positions[codes], values[codes])[is_read[codes]]
    return checked_fractions(peptides, given, True)


def _dictionary(peptides: Peptides, written: pa.Array, usual_base: int) -> SiteValues:
    """From `{5: 0.01, 9: 99.9}`. Versions count from 0 or from 1, and each row shows which."""
    lists = pc.split_pattern(pc.utf8_trim(written, "{} "), ",")
    pairs = pc.split_pattern(lists.flatten(), ":", max_splits=1)
    rows = pc.list_parent_indices(lists).to_numpy()
    keys, values = (
        parse_numbers(pc.utf8_trim(nth_items(pairs, side), " '\""))[0] for side in (0, 1)
    )
    is_read = (keys >= 0) & (keys < 2**20) & ~np.isnan(values)
    given = SiteValues(rows[is_read], keys[is_read].astype(np.int64), values[is_read])
    usual, other = (given.positions + 1 - base for base in (usual_base, 1 - usual_base))
    size = len(peptides)

    def fit(positions: Indexes) -> Indexes:
        is_site = peptides.is_site(given.rows, positions)
        is_taken = peptides.has_phosphate(replace(given, positions=positions))
        return np.bincount(given.rows, is_site, size) + np.bincount(given.rows, is_taken, size)

    is_other = ~any_item(given.rows, ~peptides.is_site(given.rows, other), size)
    is_other &= fit(other) > fit(usual)
    return replace(given, positions=np.where(is_other[given.rows], other, usual))


def with_localizers(peptides: Peptides, cells: Mapping[str, pa.Array]) -> tuple[Peptides, Floats]:
    """Applies the columns whose names end in `LOCALIZER_KEYS`. Also gives each PSM's FLR."""
    found = {
        ending[0]: as_text(text)
        for name, text in cells.items()
        if (ending := re.search(rf"(?:{LOCALIZER_KEYS})$", column_key(name)))
    }
    for key, text in found.items():
        if key == "phosphorssiteprobs":
            given = checked_fractions(peptides, _dictionary(peptides, text, 0), True)
            peptides = peptides.localized(given)
        elif key == "phosphostyprobabilities":
            peptides = peptides.localized(inline_probabilities(peptides, text))
        elif key.endswith("siteprobabilities"):
            peptides = peptides.localized(listed_percentages(peptides, text))

    ascores = SiteValues()
    if "ascoresitescores" in found:
        ascores = _dictionary(peptides, found["ascoresitescores"], 0)
    elif "ascore1" in found:
        ascores = _numbered_ascores(peptides, found)
    if len(ascores.rows):
        peptides = replace(peptides, scores=ascores, are_ascores=True)
    elif "luciphorsitescores" in found:
        peptides = replace(peptides, scores=_dictionary(peptides, found["luciphorsitescores"], 1))
    rates = found.get("luciphorglobalflr", pa.nulls(len(peptides), pa.string()))
    return peptides, parse_numbers(rates)[0]


def _numbered_ascores(peptides: Peptides, found: Mapping[str, pa.Array]) -> SiteValues:
    """OpenMS gives `AScore_1`, `AScore_2`, ... for the phosphates in the order of the sequence."""
    phosphates = peptides.phosphates()
    phosphates = phosphates[np.lexsort((phosphates.positions, phosphates.rows))]
    ranks = np.arange(len(phosphates.rows)) - np.searchsorted(phosphates.rows, phosphates.rows) + 1
    values = np.full(len(ranks), np.nan)
    for key, text in found.items():
        if rank := re.fullmatch(r"ascore(\d{1,3})", key):
            is_due = ranks == int(rank[1])
            values[is_due] = parse_numbers(text)[0][phosphates.rows[is_due]]
    return SiteValues(phosphates.rows, phosphates.positions, values)[~np.isnan(values)]


def with_site_terms(
    peptides: Peptides, given: SiteValues, terms: pa.Array
) -> tuple[Floats, Peptides, Floats]:
    """Sorts numbers at positions by the name of each.

    Gives each one's value as a probability or NaN, the peptides with the other scores, and each
    PSM's false localization rate.
    """
    codes, names = encode(terms)
    kinds = np.array([_kind_of_term(name or "") for name in names.to_pylist()], "U12")[codes]
    values = given.values
    # A probability above 1 shows that its row is in percent.
    is_over = (kinds == "probability") & (values > 1.001)
    is_percent = (kinds == "percent") | any_item(given.rows, is_over, len(peptides))[given.rows]
    is_probability = (kinds == "percent") | (kinds == "probability")
    probabilities = np.where(is_percent, as_fractions(values), values)
    rates = np.full(len(peptides), np.nan)
    np.fmax.at(rates, given.rows[kinds == "flr"], values[kinds == "flr"])
    is_ascore = kinds == "ascore"
    scores = given[(is_ascore if is_ascore.any() else kinds == "score") & ~np.isnan(values)]
    if len(scores.rows):
        peptides = replace(peptides, scores=scores, are_ascores=bool(is_ascore.any()))
    return np.where(is_probability, probabilities, np.nan), peptides, rates


def _kind_of_term(term: str) -> str:
    for pattern, kind in _TERMS:
        if re.search(pattern, term, re.IGNORECASE):
            return kind
    return "score"


_TERMS = [
    # The best of all the peptide's spectra, which says nothing of this one
    (
        r"MS:100255[0-3]|(?<![a-z] )(?<![a-z])peptide[:_](?:phosphors|ascore|d.score|h.score)",
        "peptide",
    ),
    (r"MS:1002380|false.locali[sz]ation|(?<![a-z])flr", "flr"),
    (r"MS:1001971|(phosphors|ptmrs).*site.prob", "percent"),
    (r"MS:1001985|(?<![a-z])a-?score", "ascore"),
    (r"error|sequence.prob|isoform", "score"),
    (r"MS:1001876|probabilit|_prob$", "probability"),
]
