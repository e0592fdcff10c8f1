"""Outputs that appear whole or not at all: Parquet, TSV or CSV, by the file's extension."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from lmphos.errors import OutputError
from lmphos.tables.stored import PathLike

_DELIMITERS = {".tsv": "\t", ".csv": ",", ".txt": "\t"}  # Perseus opens .txt alone
_REPETITIVE = {"protein", "accession", "gene", "residue", "source", "run", "ms_status", "reason"}
_FEATURE_NAMES = ["features.key_value.key"]
_FILTERED_ON = {"protein", "accession", "source", "probability"}
_TABLE_SUFFIXES = (".parquet", ".pq", *_DELIMITERS)


def check_outputs(
    inputs: Iterable[Path],
    tables: Iterable[PathLike | None] = (),
    others: Iterable[PathLike | None] = (),
) -> None:
    """Refuse, before any work, outputs that cannot be written or that would destroy an input."""
    table_paths = [Path(path) for path in tables if path is not None]
    for path in table_paths:
        if path.suffix.lower() not in _TABLE_SUFFIXES:
            raise OutputError(
                f"{path}: the name of a table must end in .parquet, .tsv, .csv or .txt"
            )
    outputs = table_paths + [Path(path) for path in others if path is not None]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise OutputError("two outputs have the same name")
    existing_inputs = [path for path in inputs if os.access(path, os.F_OK)]
    for path in outputs:
        if path.exists() and not path.is_file():
            raise OutputError(f"{path} exists and is not a regular file")
        for source in existing_inputs:
            if path.exists() and (
                path.samefile(source) or source.resolve() in path.resolve().parents
            ):
                raise OutputError(f"{path} is one of the inputs; choose another output")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise OutputError(f"cannot write {path}: {folder} is not a folder open to writing")


@contextmanager
def atomic(destination: PathLike) -> Iterator[Path]:
    """Yields a hidden path to write to, which becomes `destination` if the block ends well."""
    path = Path(destination).resolve()
    partial = path.with_name(f".lmphos-{secrets.token_hex(6)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise OutputError(f"cannot write {destination}: {error.strerror or error}") from error
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        elif partial.exists():
            partial.unlink()


def write_table(table: pa.Table, destination: PathLike) -> None:
    write_parts(table.schema, [table], destination)


def write_parts(schema: pa.Schema, parts: Iterable[pa.Table], destination: PathLike) -> None:
    """Write each part as it comes, so that the whole is never in memory."""
    delimiter = _DELIMITERS.get(Path(destination).suffix.lower())
    with atomic(destination) as partial:
        if delimiter is None:
            with _parquet_writer(partial, schema) as writer:
                for part in parts:
                    writer.write_table(part)
        else:
            with partial.open("wb") as file:
                _write_text(schema.empty_table(), file, delimiter, header=True)
                for part in parts:
                    _write_text(part, file, delimiter, header=False)


def _parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Dictionaries and statistics cost a third of the time, and pay only on a few columns."""
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        use_dictionary=[name for name in schema.names if name in _REPETITIVE] + _FEATURE_NAMES,
        write_statistics=[name for name in schema.names if name in _FILTERED_ON],
    )


def _write_text(table: pa.Table, file: object, delimiter: str, header: bool) -> None:
    names = _as_cells(pa.array(table.column_names, pa.string())).to_pylist()
    flat = pa.table([_as_cells(column) for column in table.columns], names=names)
    texts = [column for column in flat.columns if pa.types.is_string(column.type)]
    awkward = f'["\r\n{delimiter}]'
    # Arrow quotes every text cell or none, and bare cells suit `cut` and `awk`.
    quoted = any(pc.any(pc.match_substring_regex(column, awkward)).as_py() for column in texts)
    quoted_header = pc.any(pc.match_substring_regex(flat.column_names, awkward)).as_py()
    options = pyarrow.csv.WriteOptions(
        include_header=header,
        delimiter=delimiter,
        quoting_style="needed" if quoted else "none",
        quoting_header="needed" if quoted_header else "none",
    )
    pyarrow.csv.write_csv(flat, file, options)


def _as_cells(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = column.type
    if pa.types.is_list(kind) and pa.types.is_string(kind.value_type):
        column = pc.binary_join(column, ";")
    elif pa.types.is_nested(kind):
        cells = column.to_pylist()
        return pa.array([None if cell is None else json.dumps(cell) for cell in cells], pa.string())
    elif pa.types.is_dictionary(kind) or pa.types.is_large_string(kind):
        column = column.cast(pa.string())
    elif not pa.types.is_string(kind):
        return column
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    # A sign alone, or before a plain number, is no formula.
    runs = pc.and_not(
        pc.match_substring_regex(column, r"^[=+\-@\t\r]"),
        pc.match_substring_regex(column, r"^[+\-]([\d.,]*([eE][+\-]?\d+)?|(?i:inf|infinity))$"),
    )
    return pc.if_else(runs, pc.binary_join_element_wise("'", column, ""), column)
