"""Where the rows of a table of sites lie in the FASTA."""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lmphos.columns.arrays import Flags, Indexes, any_by, encode, expand, flags_of, group
from lmphos.columns.text import bytes_of
from lmphos.peptides.mapping import Mapping, map_peptides
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.proteome import Proteome
from lmphos.proteins.sites import IS_SITE

_FLANK = 7
# Another isoform or release changes a window from some point on, and leaves one side of the site.
_NEAREST, _FEWEST_EQUAL = 6, 4


@dataclass(frozen=True)
class PlacedSites:
    rows: pa.Table  # `tables.results.SITE_ROWS`
    # For each row
    observation: Indexes  # equal for rows that give one peptide's site in several proteins
    shared: Flags
    renamed: Flags
    contaminant: Flags
    restated: Flags  # the FASTA has its peptide elsewhere in the protein than the file says
    ambiguous: Flags  # its gene has several proteins, with different sites at that position
    # For each place, sorted by row, with the file's leading protein first
    row: Indexes
    protein: Indexes
    position: Indexes

    @property
    def mapped(self) -> Flags:
        return np.bincount(self.row, minlength=len(self.rows)) > 0


class _Places(NamedTuple):
    row: Indexes
    protein: Indexes
    position: Indexes

    def where(self, chosen: np.ndarray) -> "_Places":
        return _Places(*(part[chosen] for part in self))

    def among(self, others: "_Places", n_parts: int = 3) -> Flags:
        """By row, protein and position, or by the first of those."""
        codes = group(*(np.r_[a, b] for a, b in zip(self[:n_parts], others, strict=False)))[0]
        size = len(self.row)
        return any_by(codes[size:], np.ones(len(codes) - size, bool), len(codes))[codes[:size]]


def place_site_rows(rows: pa.Table, proteome: Proteome) -> PlacedSites:
    """By its peptide or window where the FASTA has that, and otherwise by the stated position."""
    size = len(rows)
    has_peptide = flags_of(pc.and_(pc.is_valid(rows["peptide"]), pc.is_valid(rows["offset"])))
    offsets = rows["offset"].fill_null(0).to_numpy().astype(np.int64)
    mapping = map_peptides(rows, proteome)
    found = _found_places(mapping, np.flatnonzero(has_peptide), offsets)
    found = found.where(_is_site(found, rows, proteome))
    named, name, is_gene = _stated_places(rows, proteome)
    in_contaminant = proteome.is_contaminant[named.protein]

    is_exact = named.among(found)
    is_open = _is_site(named, rows, proteome) & ~in_contaminant & ~named.among(found, 2)
    # A gene stands for each of its proteins, but a window that fits one of them settles it.
    is_open &= ~(is_gene & any_by(name, named.among(found, 2), len(name))[name])
    checked = np.flatnonzero(is_open & has_peptide[named.row])
    is_open[checked] = _fits_nearby(named.where(checked), rows, proteome)
    is_ambiguous = _is_ambiguous(named, name, is_open & is_gene, proteome)
    stated = named.where(is_exact | (is_open & ~is_ambiguous))

    # The peptide's other places stand in where the file's own position fails.
    is_named = found.among(named, 2)
    has_stated = np.bincount(stated.row, minlength=size) > 0
    is_placed = any_by(found.row, is_named, size) | has_stated
    by_gene = any_by(named.row, is_exact & is_gene, size)
    is_own = is_named | ~(is_placed[found.row] & mapping.renamed[mapping.entry][found.row])
    found = found.where(is_own & ~found.among(stated, 2) & ~by_gene[found.row])
    places = _Places(*map(np.concatenate, zip(stated, found, strict=True)))
    places = places.where(group(*places)[1])
    places = places.where(np.argsort(places.row, kind="stable"))

    n_places = np.bincount(places.row, minlength=size)
    sequences = np.where(has_peptide, mapping.sequence[mapping.entry], -1 - np.arange(size))
    return PlacedSites(
        rows,
        group(encode(sequences)[0], offsets)[0],
        (n_places > 1) | (has_peptide & mapping.shared[mapping.entry]),
        has_peptide & mapping.renamed[mapping.entry] & ~is_placed & (n_places > 0),
        (n_places == 0)
        & (mapping.contaminant[mapping.entry] | any_by(named.row, in_contaminant, size)),
        is_placed & ~has_stated,
        (n_places == 0) & any_by(named.row, is_ambiguous, size),
        *places,
    )


def _found_places(mapping: Mapping, rows: Indexes, offsets: Indexes) -> _Places:
    pair, place = mapping.places_of(mapping.entry[rows])
    return _Places(rows[pair], mapping.protein[place], mapping.start[place] + offsets[rows[pair]])


def _stated_places(rows: pa.Table, proteome: Proteome) -> tuple[_Places, Indexes, Flags]:
    """Each FASTA protein that a row names; which name of all that is; and whether a gene's."""
    parallel = pc.equal(*(pc.list_value_length(rows[name]) for name in ("proteins", "positions")))
    kept = np.flatnonzero(flags_of(parallel))
    lists = rows.select(["proteins", "positions"]).take(kept)
    row = kept[pc.list_parent_indices(lists["proteins"]).to_numpy()] if len(kept) else kept
    codes, names = encode(pc.list_flatten(lists["proteins"]).fill_null(""))
    index = NameIndex(proteome, ~proteome.is_decoy)
    numbers = [index.find_one(name) for name in names.to_pylist()]
    records = [
        index.find_gene(name) if number < 0 else [number]
        for name, number in zip(names.to_pylist(), numbers, strict=True)
    ]
    counts = np.array(list(map(len, records)), np.int64)
    name, record = expand((np.cumsum(counts) - counts)[codes], counts[codes])
    protein = np.fromiter(chain.from_iterable(records), np.int64)[record]
    position = pc.list_flatten(lists["positions"]).fill_null(0).to_numpy().astype(np.int64)
    is_gene = (np.array(numbers, np.int64) < 0)[codes[name]]
    return _Places(row[name], protein, position[name]), encode(name)[0], is_gene


def _is_site(places: _Places, rows: pa.Table, proteome: Proteome) -> Flags:
    """Whether the FASTA has an S, T or Y there, and the one that the row names, if any."""
    proteins, codes = np.unique(places.protein, return_inverse=True)
    text, starts = bytes_of(
        pa.array([proteome.proteins[n].sequence for n in proteins], pa.string())
    )
    is_inside = (places.position >= 1) & (places.position <= np.diff(starts)[codes])
    found = np.append(text, np.uint8(0))[
        np.where(is_inside, starts[codes] + places.position - 1, -1)
    ]
    residue, residues = encode(rows["residue"])
    wanted = np.array([ord(r[0]) if r else 0 for r in residues.to_pylist()], np.int64)
    wanted = wanted[residue[places.row]]
    return IS_SITE[found] & ((wanted == 0) | (wanted == found))


def _fits_nearby(places: _Places, rows: pa.Table, proteome: Proteome) -> list[bool]:
    """Whether the row's peptide or window and the FASTA agree next to the site, on either side."""
    written = rows.select(["peptide", "offset"]).take(places.row).to_pydict().values()
    fits = []
    for protein, position, peptide, offset in zip(*places[1:], *written, strict=True):
        sequence = proteome.proteins[protein].sequence
        sides = (
            (sequence[position:][:_NEAREST], peptide[offset:]),
            (sequence[: position - 1][-_NEAREST:][::-1], peptide[: offset - 1][::-1]),
        )
        n_equal = (sum(map(str.__eq__, *(s.replace("I", "L") for s in side))) for side in sides)
        fits.append(max(n_equal) >= _FEWEST_EQUAL)
    return fits


def _is_ambiguous(named: _Places, name: Indexes, fits: Flags, proteome: Proteome) -> Flags:
    """Isoforms with the same residues around the position have one site there. Others do not."""
    rivals = np.flatnonzero(fits & (np.bincount(name, fits)[name] > 1))
    windows = [
        proteome.proteins[protein].sequence[max(position - 1 - _FLANK, 0) : position + _FLANK]
        for protein, position in zip(named.protein[rivals], named.position[rivals], strict=True)
    ]
    firsts = group(name[rivals], encode(pa.array(windows, pa.string()))[0])[1]
    return fits & (np.bincount(name[rivals[firsts]], minlength=len(name))[name] > 1)
