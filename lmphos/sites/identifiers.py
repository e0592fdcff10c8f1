"""The names that other tools have for a site."""

import pyarrow as pa
import pyarrow.compute as pc


def identifiers(sites: pa.Table) -> dict[str, pa.ChunkedArray]:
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
