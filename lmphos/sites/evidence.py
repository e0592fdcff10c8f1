"""The Evidence table: which PSM or site row says what of which site."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa

from lmphos.columns.frames import collect, table_of
from lmphos.schemas.core import PEPTIDE_SITES, PSM_SITES, SITES
from lmphos.schemas.sites import EVIDENCE
from lmphos.sites.calls import IS_LOCALIZED, IS_OBSERVED
from lmphos.sites.merging import Merged

_ROWS_AT_ONCE = 1_000_000


def evidence_parts(merged: Merged) -> Iterator[pa.Table]:
    """In parts: a peptide that thousands of proteins share has rows for each of them."""
    mapping, localization = merged.mapped.mapping, merged.localization
    site_map, is_shown = localization.site_map, pl.col("listed") | (pl.col("posterior") > 1e-6)
    psm_sites = localization.psm_sites
    names = pl.Series("protein", mapping.proteome.names)

    def named(rows: pl.DataFrame) -> pl.DataFrame:
        residues = site_map.sites.select(*SITES.key, "residue")
        rows = rows.join(residues, SITES.key, maintain_order="left")
        return rows.with_columns(names[rows["protein_id"]])

    locations = named(site_map.site_locations)
    locations = locations.with_columns(
        *mapping.peptides["peptide", "shared"][locations["peptide_id"]]
    )
    n_locations = mapping.of_rows("n_locations").to_series().cast(pl.Int64)
    sizes = (n_locations * localization.psms["n_sites"]).to_numpy()
    cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // _ROWS_AT_ONCE, prepend=-1))
    psms = merged.mapped.accepted.psms.select(
        ["source", "source_row", "run", "spectrum", "n_phosphates"]
    )
    for start, end in zip(cuts.tolist(), [*cuts[1:].tolist(), len(sizes)], strict=False):
        rows = collect(psm_sites.filter(pl.col("psm_id").is_between(start, end, "left"), is_shown))
        rows = rows.sort(PSM_SITES.key).join(
            locations, PEPTIDE_SITES.key, maintain_order="left_right"
        )
        rows = rows.with_columns(
            *pl.DataFrame(psms[start:end])[rows["psm_id"] - start],
            ms_probability="probability",
            posterior=pl.col("posterior").round(9),
            localized=IS_LOCALIZED,
        )
        yield table_of(rows, EVIDENCE)

    is_site = IS_OBSERVED & ~pl.col("is_candidate").fill_null(False)
    rows = named(merged.site_rows).with_columns(
        spectrum=None,
        ms_probability="probability",
        posterior="probability",
        assigned=is_site,
        localized=IS_LOCALIZED,
        placed=is_site,
        prior_choice=None,
    )
    yield table_of(rows, EVIDENCE)
