"""Where the rows of a table of sites lie in the FASTA."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.mapping import map_peptides
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import SITE_RESIDUES
from lmphos.tables.arrays import Flags, Indexes, any_by, encode, flags_of


@dataclass(frozen=True)
class PlacedSites:
    rows: pa.Table  # `tables.results.SITE_ROWS`
    # For each row
    shared: Flags
    renamed: Flags
    contaminant: Flags
    restated: Flags  # the FASTA has its peptide elsewhere in the protein than the file says
    # For each place, sorted by row, with the file's leading protein first
    row: Indexes
    protein: Indexes
    position: Indexes

    @property
    def mapped(self) -> Flags:
        return np.bincount(self.row, minlength=len(self.rows)) > 0


def place_site_rows(rows: pa.Table, proteome: Proteome) -> PlacedSites:
    """By its peptide where a row has one, and otherwise by the position that it states."""
    has_peptide = flags_of(pc.and_(pc.is_valid(rows["peptide"]), pc.is_valid(rows["offset"])))
    mapping = map_peptides(rows, proteome)
    with_peptide = np.flatnonzero(has_peptide)
    pair, place = mapping.places_of(mapping.entry[with_peptide])
    row = with_peptide[pair]
    offset = rows["offset"].fill_null(0).to_numpy()[row]
    found = np.stack([row, mapping.protein[place], mapping.start[place] + offset])

    stated = _stated_places(rows, proteome)
    in_contaminant = proteome.is_contaminant[stated[1]]
    places = np.hstack([found, stated[:, ~has_peptide[stated[0]] & ~in_contaminant]])
    places = np.unique(places[:, _is_site(places, rows, proteome)], axis=1)

    stated_rank = {tuple(place): n for n, place in reversed(list(enumerate(stated.T.tolist())))}
    rank = np.array([stated_rank.get(tuple(place), np.inf) for place in places.T.tolist()])
    stated_proteins = np.isin(places[0] << 32 | places[1], stated[0] << 32 | stated[1])
    n_rows = len(rows)
    n_places = np.bincount(places[0], minlength=n_rows)
    return PlacedSites(
        rows,
        (n_places > 1) | (has_peptide & mapping.shared[mapping.entry]),
        has_peptide & mapping.renamed[mapping.entry],
        (n_places == 0)
        & (mapping.contaminant[mapping.entry] | any_by(stated[0], in_contaminant, n_rows)),
        any_by(places[0], stated_proteins, n_rows) & ~any_by(places[0], np.isfinite(rank), n_rows),
        *places[:, np.lexsort((rank, places[0]))],
    )


def _stated_places(rows: pa.Table, proteome: Proteome) -> Indexes:
    """Row, protein and position, for each named protein that is in the FASTA as named."""
    if not len(rows):
        return np.empty((3, 0), np.int64)
    parallel = pc.equal(*(pc.list_value_length(rows[name]) for name in ("proteins", "positions")))
    kept = np.flatnonzero(flags_of(parallel))
    lists = rows.select(["proteins", "positions"]).take(kept)
    row = kept[pc.list_parent_indices(lists["proteins"]).to_numpy()]
    codes, names = encode(pc.list_flatten(lists["proteins"]).fill_null(""))
    index = NameIndex(proteome, ~proteome.is_decoy)
    protein = np.array([index.find_one(name) for name in names.to_pylist()], np.int64)[codes]
    position = pc.list_flatten(lists["positions"]).fill_null(0).to_numpy()
    return np.stack([row, protein, position])[:, protein >= 0]


def _is_site(places: Indexes, rows: pa.Table, proteome: Proteome) -> Flags:
    """Whether the FASTA has an S, T or Y there, and the one that the row names, if any."""
    named = rows["residue"].take(places[0]).to_pylist()
    residues = [
        proteome.proteins[protein].sequence[position - 1 : position] if position > 0 else ""
        for protein, position in places[1:].T.tolist()
    ]
    return np.array(
        [
            found != "" and found in SITE_RESIDUES and found == (wanted or found)
            for found, wanted in zip(residues, named, strict=True)
        ],
        bool,
    )
