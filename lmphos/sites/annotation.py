"""A user's own table of sites, with our columns and other tools' identifiers added."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def annotate(table: pa.Table, sites: pa.Table, leading: pa.Table) -> pa.Table:
    """`leading` pairs a 1-based `source_row` of `table` with a row of `sites`.

    Other rows get empty cells. A name that the table already has, in any letter case, is
    prefixed with `lmphos_`.
    """
    site = np.full(len(table), -1)
    site[leading["source_row"].to_numpy() - 1] = leading["site"].to_numpy()
    rows = sites.take(pa.array(site, mask=site < 0))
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
