"""Which of a group's sites names it. The order of the FASTA never decides."""

import polars as pl

from lmphos.columns.frames import collect
from lmphos.peptides.mapping import named_proteins
from lmphos.proteins.accessions import NameIndex
from lmphos.schemas.core import SITES
from lmphos.sites.mapped_results import MappedResults

# The first that differs decides.
_BEST_FIRST = {
    "n_leading_here": True,  # the site's PSMs and site rows for which the engine leads with it
    "leads_anywhere": True,
    "n_peptides": True,  # of the protein, with or without a phosphate
    "n_rows": True,  # its PSMs and site rows
    "is_reviewed": True,
    "is_isoform": False,
    "protein": False,
    "position": False,
}


def best_leaders_first(
    sites: pl.DataFrame, support: pl.DataFrame, mapped: MappedResults
) -> pl.DataFrame:
    """The observed sites, each with its `protein`. `support` has their observations.

    A site that is not `shared` leads its group in any case. Where a shared site could join several
    of those, it joins the surest.
    """
    sites = sites.with_columns(
        protein=pl.Series(mapped.mapping.proteome.names)[sites["protein_id"]]
    )
    shared, proven = (sites.filter(shared=flag) for flag in (True, False))
    rows = _rows_in_proteins(mapped, shared.select("protein_id").unique())
    support = support.join(shared, SITES.key, "semi")
    observations = support.select(*SITES.key, "is_site_row", "sequence_id").unique()
    at_sites = (
        observations.join(rows, ["is_site_row", "sequence_id", "protein_id"])
        .group_by(SITES.key)
        .agg(n_leading_here=pl.col("n_leading").sum())
    )
    in_proteins = rows.group_by("protein_id").agg(
        pl.col("n_rows").sum(), leads_anywhere=pl.col("n_leading").sum() > 0, n_peptides=pl.len()
    )
    records = [mapped.mapping.proteome.proteins[number] for number in in_proteins["protein_id"]]
    in_proteins = in_proteins.with_columns(
        is_reviewed=pl.Series([record.is_reviewed for record in records], dtype=pl.Boolean),
        is_isoform=pl.Series([record.is_isoform for record in records], dtype=pl.Boolean),
    )
    shared = shared.join(at_sites, SITES.key).join(in_proteins, "protein_id")
    ranked = [
        proven.sort("site_error", "protein", "position", nulls_last=True),
        shared.sort(list(_BEST_FIRST), descending=list(_BEST_FIRST.values())),
    ]
    return pl.concat(part.select(sites.columns) for part in ranked)


def razor_groups(
    locations: pl.DataFrame, sites: pl.DataFrame, mapped: MappedResults
) -> pl.DataFrame:
    """For each `sequence_id` and `offset`, the `leader` of the one group that it counts for.

    A peptide that fits several groups goes to the protein that the engine leads with.
    """
    key = ["sequence_id", "offset"]
    observed = sites.drop_nulls("leader").select(*SITES.key, "leader", "leader_rank", "shared")
    # Such a site joined the surest of the groups that explain it, and those have the peptide too.
    is_led_by_proven = pl.col("leader").is_in(
        observed.filter(~pl.col("shared"))["leader"].implode()
    )
    observed = observed.with_columns(is_explained=pl.col("shared") & is_led_by_proven)
    located = locations.with_columns(
        mapped.mapping.peptides["sequence_id"][locations["peptide_id"]]
    )
    located = located.select(*key, *SITES.key).unique().join(observed, SITES.key)
    is_contested = pl.col("leader").min().over(key) != pl.col("leader").max().over(key)
    contested = located.filter(is_contested)
    if len(contested):
        rows = _rows_in_proteins(mapped, contested.select("protein_id").unique())
        rows = rows.filter(~pl.col("is_site_row")).with_columns(
            n_peptides=pl.len().over("protein_id")
        )
        contested = contested.join(rows, ["sequence_id", "protein_id"], "left")
        contested = contested.with_columns(
            protein=pl.Series(mapped.mapping.proteome.names)[contested["protein_id"]]
        )
        merits = {"is_explained": False, "n_leading": True, "n_peptides": True}
        merits |= {"protein": False, "position": False}
        contested = contested.sort(list(merits), descending=list(merits.values()), nulls_last=True)
    ranked = pl.concat(part.select(*key, "leader") for part in (contested, located))
    return ranked.unique(key, keep="first")


def _rows_in_proteins(mapped: MappedResults, proteins: pl.DataFrame) -> pl.DataFrame:
    """For each sequence in each of these proteins: its rows, and those that lead with it."""
    mapping = mapped.mapping
    held = (
        mapping.locations.join(proteins, "protein_id").select("peptide_id", "protein_id").unique()
    )
    is_held = mapping.peptide_id.is_in(held["peptide_id"].implode())
    leaders = mapped.accepted.psms["leading_protein"].filter(is_held.to_arrow())
    of_psms = (
        pl.DataFrame({"peptide_id": mapping.peptide_id.filter(is_held), "name": leaders})
        .group_by("peptide_id", "name")
        .len("n_rows")
        .join(mapping.peptides.select("peptide_id", "sequence_id"), "peptide_id")
        .join(held, "peptide_id")
        .select("sequence_id", "protein_id", "n_rows", "name")
        .with_columns(is_site_row=False)
    )
    of_site_rows = (
        mapped.site_rows.located()
        .join(proteins, "protein_id")
        .unique(["site_row_id", "protein_id"])
        .select("sequence_id", "protein_id", n_rows=1, name="leading_protein", is_site_row=True)
    )
    rows = pl.concat([of_psms, of_site_rows], how="vertical_relaxed")
    index = NameIndex(mapping.proteome, ~mapping.proteome.is_decoy)
    leading = named_proteins(rows["name"], index).unique().with_columns(leads=True)
    return collect(
        rows.lazy()
        .join(leading.lazy(), ["name", "protein_id"], "left")
        .group_by("is_site_row", "sequence_id", "protein_id")
        .agg(pl.col("n_rows").sum(), n_leading=(pl.col("n_rows") * pl.col("leads")).sum())
    )
