"""Where the rows of a table of sites lie in the FASTA."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from lmphos.columns.frames import is_among
from lmphos.peptides.mapping import map_peptides
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import SiteLayout
from lmphos.schemas.core import ID, SITE_ROW_LOCATIONS

_FLANK = 7
# Another isoform or release changes a window from some point on, and leaves one side of the site.
_NEAREST, _FEWEST_EQUAL = 6, 4
_ROW, _IN_PROTEIN = ["site_row_id"], ["site_row_id", "protein_id"]
_LOCATION = SITE_ROW_LOCATIONS.key


@dataclass(frozen=True)
class SiteRows:
    """`rows` is SITE_ROWS in its order, with `site_row_id`, `n_locations` and these columns.

    - `sequence_id` and `offset` are equal in rows that give one peptide's site in several proteins.
    - `shared`, `renamed` and `contaminant` are as for peptides.
    - `restated`: the FASTA has its peptide elsewhere in the protein than the file says.
    - `ambiguous`: its gene has several proteins, with different sites at that position.
    """

    table: pa.Table
    rows: pl.DataFrame
    locations: pl.DataFrame  # SITE_ROW_LOCATIONS

    def located(self) -> pl.DataFrame:
        rows = self.rows.drop("residue", "proteins", "positions")
        return self.locations.join(rows, _ROW, maintain_order="left")


def place_site_rows(table: pa.Table, proteome: Proteome) -> SiteRows:
    """By its peptide or window where the FASTA has that, and otherwise by the stated position."""
    mapping = map_peptides(table, proteome)
    of_peptide = mapping.of_rows("peptide_id", "sequence_id", "shared", "renamed", "contaminant")
    rows = pl.DataFrame(table).with_row_index("site_row_id").with_columns(*of_peptide)
    rows = rows.with_columns(
        has_peptide=pl.col("peptide").is_not_null() & pl.col("offset").is_not_null()
    )
    by_peptide = (
        rows.filter("has_peptide")
        .select("site_row_id", "peptide_id", "offset", "residue", "renamed")
        .join(mapping.locations, "peptide_id", maintain_order="left_right")
        .with_columns(position=pl.col("start") + pl.col("offset"))
    )
    by_peptide = by_peptide.filter(_is_site(by_peptide, proteome))
    named = _judged(_named_locations(rows, proteome), by_peptide, proteome)
    stated = named.filter(pl.col("is_exact") | (pl.col("fits") & ~pl.col("is_ambiguous")))

    # The peptide's other locations stand in where the file's own position fails.
    is_named = is_among(by_peptide, named, _IN_PROTEIN)
    in_named_protein = pl.concat(
        part.select(_ROW) for part in (stated, by_peptide.filter(is_named))
    )
    others = by_peptide.filter(
        is_named | ~(is_among(by_peptide, in_named_protein, _ROW) & pl.col("renamed")),
        ~is_among(by_peptide, stated, _IN_PROTEIN),
        ~is_among(by_peptide, named.filter("is_exact", "is_gene"), _ROW),
    )
    locations = pl.concat(map(SITE_ROW_LOCATIONS.of, (stated, others)))
    locations = locations.unique(maintain_order=True).sort(_ROW, maintain_order=True)

    def has_row_in(part: pl.DataFrame) -> pl.Expr:
        return pl.lit(is_among(rows, part, _ROW))

    n_locations, has_peptide = pl.col("n_locations"), pl.col("has_peptide")
    counts = np.bincount(locations["site_row_id"].to_numpy(), minlength=len(rows))
    of_its_own = len(mapping.peptides) + pl.col("site_row_id")
    rows = rows.with_columns(n_locations=counts).with_columns(
        sequence_id=pl.when(has_peptide).then("sequence_id").otherwise(of_its_own),
        shared=(n_locations > 1) | (has_peptide & pl.col("shared")),
        renamed=has_peptide & pl.col("renamed") & ~has_row_in(in_named_protein) & (n_locations > 0),
        contaminant=(n_locations == 0)
        & (pl.col("contaminant") | has_row_in(named.filter("in_contaminant"))),
        restated=has_row_in(in_named_protein) & ~has_row_in(stated),
        ambiguous=(n_locations == 0) & has_row_in(named.filter("is_ambiguous")),
    )
    return SiteRows(table, rows.drop("peptide_id", "has_peptide"), locations)


def _named_locations(rows: pl.DataFrame, proteome: Proteome) -> pl.DataFrame:
    """Each FASTA protein that a row names, at the row's position. `mention` numbers the names."""
    named = (
        rows.filter(pl.col("proteins").list.len() == pl.col("positions").list.len())
        .select(
            *_ROW,
            "residue",
            "has_peptide",
            "peptide",
            "offset",
            name="proteins",
            position="positions",
        )
        .explode("name", "position")
        .with_row_index("mention")
    )
    index, names = NameIndex(proteome, ~proteome.is_decoy), named["name"].drop_nulls().unique()
    numbers = [index.find_one(name) for name in names]
    records = [
        index.find_gene(name) if n < 0 else [n] for name, n in zip(names, numbers, strict=True)
    ]
    meanings = pl.DataFrame(
        [names.to_list(), records, [number < 0 for number in numbers]],
        {"name": pl.String, "protein_id": pl.List(ID), "is_gene": pl.Boolean},
        orient="col",
    )
    meanings = meanings.explode("protein_id").drop_nulls()
    return named.join(meanings, "name", maintain_order="left_right").with_columns(
        pl.col("position").fill_null(0)
    )


def _judged(named: pl.DataFrame, by_peptide: pl.DataFrame, proteome: Proteome) -> pl.DataFrame:
    """Whether the peptide lies exactly there, or else the position `fits` the FASTA."""
    named = named.with_columns(
        is_exact=is_among(named, by_peptide, _LOCATION),
        holds_peptide=is_among(named, by_peptide, _IN_PROTEIN),
        in_contaminant=pl.Series(proteome.is_contaminant)[named["protein_id"]],
        is_site=_is_site(named, proteome),
    )
    # A gene stands for each of its proteins, but a window that fits one of them settles it.
    holds_peptide, is_gene = pl.col("holds_peptide"), pl.col("is_gene")
    is_settled = holds_peptide | (is_gene & holds_peptide.any().over("mention"))
    named = named.with_columns(fits=pl.col("is_site") & ~pl.col("in_contaminant") & ~is_settled)
    named = named.with_row_index()
    checked = named.filter("fits", "has_peptide")
    differing = checked.filter(~pl.Series(_fits_nearby(checked, proteome), dtype=pl.Boolean))
    named = named.with_columns(pl.col("fits") & ~is_among(named, differing, ["index"]))

    # Isoforms with the same residues around the position have one site there. Others do not.
    rivals = named.filter("fits", is_gene).filter(pl.len().over("mention") > 1)
    windows = [
        proteome.proteins[protein].sequence[max(position - 1 - _FLANK, 0) : position + _FLANK]
        for protein, position in rivals.select("protein_id", "position").rows()
    ]
    rivals = rivals.with_columns(window=pl.Series(windows, dtype=pl.String))
    ambiguous = rivals.filter(pl.col("window").n_unique().over("mention") > 1)
    return named.with_columns(is_ambiguous=is_among(named, ambiguous, ["index"]))


def _is_site(locations: pl.DataFrame, proteome: Proteome) -> pl.Series:
    """Whether the FASTA has an S, T or Y there, and the `residue` that the row names, if any."""
    proteins, owners = np.unique(locations["protein_id"].to_numpy(), return_inverse=True)
    layout = SiteLayout.of([proteome.proteins[number].sequence for number in proteins])
    sites = layout.find(owners, locations["position"].to_numpy())
    letters = pl.Series(np.append(layout.residues.view("S1"), b"-")[sites]).cast(pl.String)
    stated = locations["residue"].fill_null("").str.head(1)
    return pl.Series(sites >= 0) & ((stated == "") | (stated == letters))


def _fits_nearby(locations: pl.DataFrame, proteome: Proteome) -> list[bool]:
    """Whether the row's peptide or window and the FASTA agree next to the site, on either side."""
    fits = []
    for protein, position, peptide, offset in locations[
        "protein_id", "position", "peptide", "offset"
    ].rows():
        sequence = proteome.proteins[protein].sequence
        sides = (
            (sequence[position : position + _NEAREST], peptide[offset:]),
            (
                sequence[max(position - 1 - _NEAREST, 0) : position - 1][::-1],
                peptide[: offset - 1][::-1],
            ),
        )
        n_equal = (sum(map(str.__eq__, *(s.replace("I", "L") for s in side))) for side in sides)
        fits.append(max(n_equal) >= _FEWEST_EQUAL)
    return fits
