"""Tables as TSV or CSV, in which users' text stays text."""

import json
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lmphos.columns.arrays import encode
from lmphos.columns.ragged import list_array, owners_in
from lmphos.columns.text import joined

_ROWS_AT_ONCE = 65_536


def write_header(names: list[str], file: BinaryIO, delimiter: str) -> None:
    write_rows(pa.table([[name] for name in names], names), file, delimiter)


def write_rows(table: pa.Table, file: BinaryIO, delimiter: str) -> None:
    for batch in table.to_batches(_ROWS_AT_ONCE):
        columns = [_as_cells(column) for column in batch.columns]
        texts = (column for column in columns if pa.types.is_string(column.type))
        # Arrow quotes every text cell or none, and bare cells suit `cut` and `awk`.
        awkward = f'["\r\n{delimiter}]'
        quoted = any(pc.match_substring_regex(column, awkward).true_count for column in texts)
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style="needed" if quoted else "none"
        )
        pyarrow.csv.write_csv(pa.record_batch(columns, batch.column_names), file, options)


def _as_cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if _is_list(kind) and _is_text(kind.value_type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), ";")
    elif pa.types.is_nested(kind):
        return _as_json(column)
    elif not _is_text(kind):
        return column
    column = column.cast(pa.string())
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    # A sign alone, or before a plain number, is no formula.
    runs = pc.match_substring_regex(column, r"^[=+\-@\t\r]")
    if not runs.true_count:
        return column
    number = r"^[+\-]([\d.,]*([eE][+\-]?\d+)?|(?i:inf|infinity))$"
    runs = pc.and_not(runs, pc.match_substring_regex(column, number))
    return pc.if_else(runs, joined("'", column), column)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string()) or pa.types.is_dictionary(kind)


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _as_json(column: pa.Array) -> pa.Array:
    """A map is a list of pairs. Null stays null."""
    kind = column.type
    if pa.types.is_map(kind):
        entries = column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        keys, values = map(_json_items, entries.flatten().flatten())
        return _json_lists(entries, joined("[", keys, ", ", values, "]"))
    if _is_list(kind):
        return _json_lists(column, _json_items(column.flatten()))
    if pa.types.is_struct(kind):
        parts: list[str | pa.Array] = []
        for name, values in zip(kind.names, column.flatten(), strict=True):
            parts += [f"{', ' if parts else '{'}{json.dumps(name)}: ", _json_items(values)]
        return pc.if_else(column.is_valid(), joined(*parts, "}"), None)
    if pa.types.is_floating(kind) and not pc.is_finite(column).false_count:
        return column.cast(pa.string())
    codes, values = encode(column)
    cells = (None if v is None else json.dumps(v, default=str) for v in values.to_pylist())
    return pa.array(cells, pa.string()).take(codes)


def _json_items(column: pa.Array) -> pa.Array:
    return _as_json(column).fill_null("null")


def _json_lists(lists: pa.Array, items: pa.Array) -> pa.Array:
    regrouped = list_array(owners_in(lists), items, len(lists))
    return pc.if_else(lists.is_valid(), joined("[", pc.binary_join(regrouped, ", "), "]"), None)
