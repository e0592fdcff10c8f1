"""A table that a user gives beside the search results, in any of the forms that tables take."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lmphos.errors import InputError, unreadable
from lmphos.files.delimited import HeaderOf, find_delimited
from lmphos.files.opening import is_parquet, regular_file
from lmphos.files.provenance import from_frame
from lmphos.files.sheet import Rows, Sheet
from lmphos.files.stored import TableSource, name_of
from lmphos.files.workbooks import is_workbook, save_sheets


@contextmanager
def open_table(source: TableSource, header_of: HeaderOf, wanted: str) -> Iterator[Sheet]:
    """In text, under the first line for which `header_of` gives a header.

    `wanted` says what the table should hold, for the error if there is none.
    """
    name = name_of(source)
    if not isinstance(source, str | os.PathLike | pa.Table) and not hasattr(source, "attrs"):
        raise InputError(f"a table is a path or a DataFrame, not {type(source).__name__}")
    try:
        with tempfile.TemporaryDirectory(prefix="lmphos-") as scratch:
            if isinstance(source, str | os.PathLike):
                yield _open_file(regular_file(Path(source)), header_of, wanted, Path(scratch))
            else:
                table = source if isinstance(source, pa.Table) else from_frame(source)
                yield Sheet.of_table(name, table)
    except (pa.ArrowException, OSError) as error:
        raise unreadable(f"cannot read {name}: {error}", error) from error


def _open_file(path: Path, header_of: HeaderOf, wanted: str, scratch: Path) -> Sheet:
    name = str(path)
    if is_parquet(path):
        return Sheet.of_parquet(name, path)
    sheets = save_sheets(path, name, scratch) if is_workbook(name) else [("", path)]
    for _, text in sheets:
        if (sheet := find_delimited(text, name, header_of)) is not None:
            return sheet
    raise InputError(f"{name} lacks {wanted}")


def names_in(rows: Rows, role: str) -> pa.Array:
    """As written, without a formula's guard. An empty cell is null."""
    text = rows.as_written(role)
    if pc.starts_with(text, "'").true_count:
        text = pc.replace_substring_regex(text, r"^'([=+\-@])", r"\1")
    return pc.if_else(pc.equal(text, ""), None, text)
