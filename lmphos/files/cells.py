"""Cells as people and spreadsheets write them: missing values, numbers and lists of names."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Floats, flags_of, numbers_of
from lmphos.columns.ragged import list_array
from lmphos.columns.text import bytes_of, holds

_STARTS_MISSING = np.isin(np.arange(256), list(b"Nn#<"))
_MISSING = pa.array(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None"])
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_GROUP_MARKS = ",. \u00a0\u202f"


def as_text(column: pa.Array) -> pa.Array:
    """Trimmed, with null for the usual spellings of a missing value."""
    text = column.cast(pa.string())
    data, offsets = bytes_of(text)
    # Most columns need neither step, and their edges and lengths show it at little cost.
    edges = np.concatenate([offsets[:-1], offsets[1:] - 1])
    if len(data) and (data.take(edges, mode="clip").view(np.int8) <= ord(" ")).any():
        text = pc.utf8_trim_whitespace(text)
        data, offsets = bytes_of(text)
    lengths = np.diff(offsets)
    is_missing = lengths == 0
    if len(data):
        is_short = np.flatnonzero((lengths <= 4) & ~is_missing)
        suspects = is_short[_STARTS_MISSING[data[offsets[is_short]]]]
        is_missing[suspects] = flags_of(pc.is_in(text.take(suspects), _MISSING))
    if is_missing.sum() == text.null_count:
        return text
    return pc.if_else(is_missing, None, text)


def parse_numbers(text: pa.Array) -> tuple[Floats, Flags]:
    """The numbers, with NaN for null, and which cells are no number."""
    # A cast that fails is slow, so a few cells go first.
    for tidy in (lambda cells: cells, as_text):
        with suppress(pa.ArrowInvalid):
            numbers_of(tidy(text[:100]))
            return numbers_of(tidy(text)), np.zeros(len(text), bool)
    text = pc.replace_substring(as_text(text), "\u2212", "-")
    is_percent = flags_of(pc.ends_with(text, "%"))
    text = pc.replace_substring_regex(text, "[ \u00a0\u202f]|%$", "")
    # A comma is the decimal mark unless the column's other cells show that the point is.
    if _has_any(text, r"^[+-]?\d{1,3}(\.\d{3}){2}|\.\d{3},"):
        text = _ungrouped(text, ".", ",")
    elif _has_any(text, r"^[^,]*\.[^,]*$|,.*[.,]"):
        text = _ungrouped(text, ",", ".")
    text = pc.replace_substring(text, ",", ".")
    is_number = pc.match_substring_regex(text, _NUMBER)
    values = numbers_of(pc.if_else(is_number, text, None))
    return np.where(is_percent, values / 100, values), flags_of(pc.invert(is_number))


def _has_any(text: pa.Array, pattern: str) -> bool:
    return pc.match_substring_regex(text, pattern).true_count > 0


def _ungrouped(text: pa.Array, mark: str, decimal: str) -> pa.Array:
    is_grouped = pc.match_substring_regex(
        text, rf"^[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{decimal}\d*)?$"
    )
    return pc.if_else(is_grouped, pc.replace_substring(text, mark, ""), text)


def has_unclear_commas(text: pa.Array) -> bool:
    """Whether all could mark thousands as well as decimals, as in `12,345`."""
    if text.type != pa.string() or not holds(text, ",") or holds(text, "."):
        return False
    n_unclear = pc.match_substring_regex(text, r"^\s*[1-9]\d{0,2},\d{3}\s*$").true_count
    return n_unclear == pc.match_substring(text, ",").true_count


def without_grouping(text: pa.Array) -> pa.Array:
    """Whole numbers such as `1,234`, `1 234` and `1.234`, as digits. `2.000` alone is left as 2."""
    if not any(holds(text, mark) for mark in _GROUP_MARKS):
        return text
    is_grouped = pc.match_substring_regex(text, rf"^[1-9]\d{{0,2}}([{_GROUP_MARKS}]\d{{3}})+$")
    if pc.all(pc.match_substring_regex(text, r"^\d+[.,]000$")).as_py():
        return text
    return pc.if_else(is_grouped, pc.replace_substring_regex(text, r"\D", ""), text)


def split_names(text: pa.Array, separator: str) -> pa.Array:
    return tidy_lists(pc.split_pattern(text, separator))


def tidy_lists(lists: pa.Array) -> pa.Array:
    names = as_text(lists.flatten())
    owners = pc.list_parent_indices(lists).to_numpy()
    if names.null_count:
        owners, names = owners[flags_of(names.is_valid())], names.drop_null()
    return list_array(owners, names, len(lists))
