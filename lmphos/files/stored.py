"""Reading back the tables that lmphos wrote."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from lmphos.errors import InputError, unreadable
from lmphos.files.provenance import check_version, from_frame

if TYPE_CHECKING:
    import pandas as pd

PathLike: TypeAlias = str | os.PathLike[str]
TableSource: TypeAlias = "PathLike | pd.DataFrame | pa.Table"


def as_list(sources: Any) -> list[Any]:
    """An argument that takes one source, several or None, as a list."""
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def paths_among(*sources: Any) -> list[Path]:
    """The files among a verb's arguments, each of which may be a list or in-memory data."""
    flat = [item for source in sources for item in as_list(source)]
    return [Path(item) for item in flat if isinstance(item, str | os.PathLike)]


def name_of(source: TableSource) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "the table in memory"


def read_parquet(path: PathLike) -> pa.Table:
    """Group by group: Arrow would grow one array for each column, at four times the cost."""
    with pq.ParquetFile(path) as file:
        if not file.num_row_groups:
            return file.read()
        return pa.concat_tables(map(file.read_row_group, range(file.num_row_groups)))


def load_table(
    source: TableSource, kind: str, required: Sequence[pa.Field], name: str = ""
) -> pa.Table:
    """A table from Parquet or memory, with every column, and the `required` ones in their types."""
    name = name or name_of(source)
    try:
        if isinstance(source, str | os.PathLike):
            table = read_parquet(source)
        else:
            table = source if isinstance(source, pa.Table) else from_frame(source)
        check_version(table.schema, name)
        if missing := [field.name for field in required if field.name not in table.column_names]:
            raise InputError(f"{name} is not a table of {kind}: it lacks {', '.join(missing)}")
        for field in required:
            index = table.schema.get_field_index(field.name)
            table = table.set_column(index, field, table[index].cast(field.type))
    except (OSError, pa.ArrowException) as error:
        message = f"cannot read {name} as a Parquet table of {kind}: {error}"
        raise unreadable(message, error) from error
    return table
