"""Checks of outputs, and tables written as Parquet, TSV or CSV, by the file's extension."""

import os
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lmphos.errors import OutputError
from lmphos.files.atomic import atomic
from lmphos.files.stored import PathLike
from lmphos.files.text_output import write_header, write_rows

_DELIMITERS = {".tsv": "\t", ".csv": ",", ".txt": "\t"}  # Perseus opens .txt alone
_REPETITIVE = {"protein", "accession", "gene", "residue", "source", "run", "ms_status", "reason"}
_NESTED = ["features.key_value.key", "proteins.list.element", "candidates.list.element.offset"]
_NESTED += [f"further_intensities.list.element.{name}" for name in ("channel", "kind", "run")]
_NOISE = {"log2_intensity"}  # which compression would slow, and hardly shrink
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


def write_table(table: pa.Table, destination: PathLike) -> None:
    write_parts(table.schema, [table], destination)


def write_parts(
    schema: pa.Schema,
    parts: Iterable[pa.Table],
    destination: PathLike,
    has_dictionaries: bool = False,
) -> None:
    """Write each part as it comes, so that the whole is never in memory.

    With `has_dictionaries`, the parts' text is encoded already. It still reads back as plain text.
    """
    delimiter = _DELIMITERS.get(Path(destination).suffix.lower())
    with atomic(destination) as partial:
        if delimiter is None:
            with _parquet_writer(partial, schema, has_dictionaries) as writer:
                for part in parts:
                    writer.write_table(part)
        else:
            with partial.open("wb") as file:
                write_header(schema.names, file, delimiter)
                for part in parts:
                    write_rows(part, file, delimiter)


def _parquet_writer(path: Path, schema: pa.Schema, has_dictionaries: bool) -> pq.ParquetWriter:
    """Dictionaries and statistics cost a third of the time, and pay only on a few columns."""
    texts = {field.name for field in schema if has_dictionaries and field.type == pa.string()}
    encoded = pa.dictionary(pa.int32(), pa.string())
    writer = pq.ParquetWriter(
        path,
        pa.schema(
            [f.with_type(encoded) if f.name in texts else f for f in schema], schema.metadata
        ),
        compression={name: "none" if name in _NOISE else "zstd" for name in schema.names}
        if has_dictionaries
        else "zstd",
        write_batch_size=65_536,
        use_dictionary=[name for name in schema.names if name in _REPETITIVE | texts] + _NESTED,
        write_statistics=[name for name in schema.names if name in _FILTERED_ON],
        store_schema=not has_dictionaries,
    )
    if has_dictionaries:
        writer.add_key_value_metadata(schema.metadata or {})
    return writer
