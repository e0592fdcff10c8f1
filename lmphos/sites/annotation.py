"""A user's own table of sites, with our columns and other tools' identifiers added."""

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.schemas.core import SITES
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
    added = dict(zip(rows.column_names, rows.columns, strict=True)) | _identifiers(rows)
    taken = {name.lower() for name in table.column_names}
    for name, column in added.items():
        while name in taken:
            name = f"lmphos_{name}"
        table = table.append_column(name, column)
    return table


def _identifiers(sites: pa.Table) -> dict[str, pa.ChunkedArray]:
    join = pc.binary_join_element_wise
    site = join(sites["residue"], sites["position"].cast(pa.string()), "")
    accession, window = sites["accession"], sites["window"]
    # PhosR splits a row name at `;` and takes parts 2 to 4, so none may be empty or hold one.
    gene = pc.replace_substring(pc.coalesce(sites["gene"], accession), ";", ",")
    return {
        "ptmsea_flanking": join(window, "-p", ""),
        "ptmsea_uniprot": join(accession, ";", site, "-p", ""),
        "phosr_id": join(pc.replace_substring(accession, ";", ","), gene, site, window, ";"),
        "phosr_site": join(pc.utf8_upper(gene), site, "", ";"),
    }
