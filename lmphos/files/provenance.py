"""What made a table, as JSON under the `lmphos` key of its Arrow and Parquet metadata."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from lmphos.errors import InputError
from lmphos.version import __version__

if TYPE_CHECKING:
    import pandas as pd

SCHEMA_VERSION = 4
_KEY = "lmphos"


def metadata(kind: str, details: Mapping[str, Any]) -> dict[str, str]:
    """Schema metadata for a table of this kind: predictions, psms, evidence, sites, ...

    `details` holds, where they apply: `model`, `weights_sha256`, `organism`, `precision`,
    `options`, `inputs` (a list from `describe_input`) and `summary`.
    """
    record = {**details, "table": kind, "version": __version__, "schema_version": SCHEMA_VERSION}
    return {_KEY: json.dumps(record, default=str)}


def stamp(table: pa.Table, kind: str, details: Mapping[str, Any]) -> pa.Table:
    return table.replace_schema_metadata(metadata(kind, details))


def provenance_of(schema: pa.Schema) -> dict[str, Any]:
    """The record in a schema. Empty for a table that lmphos did not write."""
    return json.loads((schema.metadata or {}).get(_KEY.encode(), "{}"))


def check_version(schema: pa.Schema, name: str) -> None:
    try:
        is_later = provenance_of(schema).get("schema_version", 0) > SCHEMA_VERSION
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"the metadata of {name} is damaged") from error
    if is_later:
        raise InputError(f"{name} was written by a later lmphos; upgrade to read it")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_input(path: Path) -> dict[str, str]:
    return {"name": path.name, "sha256": file_sha256(path)}


def to_frame(table: pa.Table) -> "pd.DataFrame":
    """The record travels in `attrs`, so that the frame can go into the next verb."""
    frame = table.to_pandas()
    frame.attrs[_KEY] = provenance_of(table.schema)
    return frame


def from_frame(frame: "pd.DataFrame") -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return table.replace_schema_metadata({_KEY: json.dumps(frame.attrs.get(_KEY, {}))})
