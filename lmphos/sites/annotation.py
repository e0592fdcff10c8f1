"""A user's own table of sites, with our columns and other tools' identifiers added."""

import polars as pl
import pyarrow as pa

from lmphos.schemas.core import SITES
from lmphos.sites.identifiers import identifiers
from lmphos.sites.merging import Merged


def annotate(table: pa.Table, sites: pa.Table, merged: Merged) -> pa.Table:
    """Each row of the site table gets the row of `sites` for the first protein that it names.

    Other rows get empty cells. A name that the table already has, in any letter case, is
    prefixed with `lmphos_`.
    """
    firsts = merged.site_rows.unique("source_row", keep="first").select("source_row", *SITES.key)
    in_sites = firsts.join(merged.sites.select(SITES.key).with_row_index("row"), SITES.key)
    own = pl.int_range(1, len(table) + 1, eager=True).to_frame("source_row")
    rows = sites.take(
        own.join(in_sites, "source_row", "left", maintain_order="left")["row"].to_arrow()
    )
    added = dict(zip(rows.column_names, rows.columns, strict=True)) | identifiers(rows)
    taken = {name.lower() for name in table.column_names}
    for name, column in added.items():
        while name in taken:
            name = f"lmphos_{name}"
        table = table.append_column(name, column)
    return table
