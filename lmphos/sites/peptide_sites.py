"""The S, T and Y of mapped peptides, and where they lie in the proteins."""

from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from lmphos.errors import InputError
from lmphos.peptides.mapping import MAX_LOCATIONS, Mapping
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import SiteLayout
from lmphos.schemas.core import PEPTIDE_SITES, RESIDUES, SITE_LOCATIONS, SITES
from lmphos.sites.priors import CONTEXT_PADDING, prior_log_odds


@dataclass(frozen=True)
class SiteMap:
    """A peptide's PSMs share these rows, so thousands of proteins may hold it at little cost."""

    sites: pl.DataFrame  # SITES
    peptide_sites: pl.DataFrame  # PEPTIDE_SITES
    site_locations: pl.DataFrame  # SITE_LOCATIONS

    @classmethod
    def of(cls, mapping: Mapping, predictions: pa.Table) -> "SiteMap":
        """`predictions` has whole proteins in the FASTA's order, and need not have all."""
        layout = SiteLayout.of(mapping.peptides["peptide"].to_list(), CONTEXT_PADDING)
        if layout.counts @ mapping.peptides["n_locations"].to_numpy() > 2 * MAX_LOCATIONS:
            raise InputError(
                f"the peptides' S, T and Y fall on the FASTA over {2 * MAX_LOCATIONS:,} times, "
                "which is the limit; use a less redundant FASTA"
            )
        sites = predicted_sites(predictions, mapping.proteome)
        peptide_sites = pl.DataFrame(
            [layout.owners, layout.positions], PEPTIDE_SITES.key_columns, orient="col"
        )
        located = (
            peptide_sites.join(mapping.locations, "peptide_id", maintain_order="left_right")
            .with_columns(position=pl.col("start") + pl.col("offset"))
            .join(sites, SITES.key, maintain_order="left")
        )
        means = located.group_by(PEPTIDE_SITES.key).agg(pl.col("prediction").mean())
        peptide_sites = peptide_sites.join(means, PEPTIDE_SITES.key, "left", maintain_order="left")
        peptide_sites = peptide_sites.with_columns(
            residue=RESIDUES[layout.residue_numbers],
            prior_log_odds=prior_log_odds(layout, peptide_sites["prediction"].to_numpy()),
        )
        return cls(sites, PEPTIDE_SITES.of(peptide_sites), SITE_LOCATIONS.of(located))


def predicted_sites(predictions: pa.Table, proteome: Proteome) -> pl.DataFrame:
    """SITES, with a row for each row of the predictions."""
    sites = {
        "protein_id": proteome.ids_of(predictions["protein"]),
        "position": predictions["position"],
        "residue": pl.Series(predictions["residue"]).cast(RESIDUES.dtype),
        "prediction": predictions["probability"],
    }
    return SITES.of(pl.DataFrame(sites))
