"""From peptides, and the proteins that a file names for them, to places in the FASTA."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from ahocorasick_rs import AhoCorasick, Implementation

from lmphos.columns.arrays import Flags, Indexes, any_by, encode, expand, flags_of, group, join
from lmphos.errors import InputError
from lmphos.proteins.accessions import NameIndex
from lmphos.proteins.proteome import Proteome

MAX_PLACES = 20_000_000
_MATCHES_AT_ONCE = 2_000_000
_SAME_MASS = str.maketrans("IJ", "LL")


@dataclass(frozen=True)
class Mapping:
    """Where the rows of a table lie in the FASTA.

    Rows with the same peptide, named proteins and decoy flag are one *entry*. An entry has any
    number of *places*, in the FASTA's order.
    """

    proteome: Proteome
    entry: Indexes  # for each row

    # For each entry
    peptides: list[str]
    sequence: Indexes  # the same for entries whose peptides are equal, I and L aside
    renamed: Flags  # no named protein holds it, so it went to every protein that does
    shared: Flags  # it fits several places in the FASTA, named or not
    contaminant: Flags  # it has no place, because only contaminants hold it

    # For each place, sorted by entry
    owner: Indexes  # the entry
    protein: Indexes  # into `proteome.proteins`
    start: Indexes  # residues before the peptide: its 1-based offset n is position start + n

    @property
    def n_places(self) -> Indexes:
        """For each entry."""
        return np.bincount(self.owner, minlength=len(self.peptides))

    @property
    def mapped(self) -> Flags:
        """For each row."""
        return (self.n_places > 0)[self.entry]

    def places_of(self, entries: Indexes) -> tuple[Indexes, Indexes]:
        """Pairs of an index into `entries` and one of that entry's places."""
        counts = self.n_places
        return expand((np.cumsum(counts) - counts)[entries], counts[entries])

    def proteins_of(self, rows: Flags) -> Indexes:
        """The proteins that hold these rows, in the FASTA's order."""
        return np.unique(self.protein[any_by(self.entry, rows, len(self.peptides))[self.owner]])

    def protein_names(self, rows: Flags | None = None) -> list[str]:
        """The same by name, and for every row by default."""
        numbers = np.unique(self.protein) if rows is None else self.proteins_of(rows)
        return [self.proteome.proteins[number].name for number in numbers]


def map_peptides(rows: pa.Table, proteome: Proteome) -> Mapping:
    """Map a table with `peptide`, `proteins` (a list) and `is_decoy`, such as the PSM table.

    A peptide lies wherever the named proteins hold it. If none does, it lies in every target
    protein that holds it. I equals L. Decoy rows lie in decoy proteins only, other rows never
    do, and no row lies in a contaminant.
    """
    peptide_codes, peptides = encode(rows["peptide"].fill_null(""))
    list_codes, name_lists = encode(pc.binary_join(rows["proteins"], "\t").fill_null(""))
    is_decoy = flags_of(rows["is_decoy"])
    entry, first = group(peptide_codes, list_codes * 2 + is_decoy)
    peptides = peptides.take(peptide_codes[first])
    sequence, sequences = encode(pc.replace_substring_regex(peptides, "[IJ]", "L"))

    decoys, contaminants = proteome.is_decoy, proteome.is_contaminant
    renamed, shared, contaminant = np.zeros((3, len(first)), bool)
    places = []
    for side in (False, True):
        entries = np.flatnonzero(is_decoy[first] == side)
        wanted, codes = np.unique(sequence[entries], return_inverse=True)
        found, protein, start = _search(sequences.take(wanted), proteome, decoys == side)
        n_found = np.bincount(found, minlength=len(wanted))[codes]

        names = NameIndex(proteome, decoys == side)
        naming, named = _named_proteins(name_lists, list_codes[first][entries], names)
        pair, hit = join(codes[naming] << 32 | named, found << 32 | protein)
        owner = naming[pair]
        orphans = np.flatnonzero(np.bincount(owner, minlength=len(entries)) == 0)
        _check_size(len(hit) + int(n_found[orphans].sum()))
        orphan, orphan_hit = join(codes[orphans], found)
        owner, hit = np.r_[owner, orphans[orphan]], np.r_[hit, orphan_hit]

        kept = ~contaminants[protein[hit]]
        has_place = any_by(owner, kept, len(entries))
        renamed[entries[orphans]] = has_place[orphans]
        shared[entries] = n_found > 1
        contaminant[entries] = (n_found > 0) & ~has_place
        places.append(np.stack([entries[owner], protein[hit], start[hit]])[:, kept])

    owner, protein, start = np.hstack(places)
    order = np.lexsort((start, protein, owner))
    return Mapping(
        proteome,
        entry,
        peptides.to_pylist(),
        sequence,
        renamed,
        shared,
        contaminant,
        owner[order],
        protein[order],
        start[order],
    )


def _named_proteins(
    name_lists: pa.Array, codes: Indexes, index: NameIndex
) -> tuple[Indexes, Indexes]:
    """Distinct pairs of an index into `codes` and a protein that its list names."""
    used, codes = np.unique(codes, return_inverse=True)
    lists = pc.split_pattern(name_lists.take(used), "\t")
    name_codes, names = encode(lists.flatten())
    found = [index.find(name) if name else () for name in names.to_pylist()]
    counts = np.fromiter(map(len, found), np.int64, len(found))
    proteins = np.fromiter(chain.from_iterable(found), np.int64)
    name, match = expand((np.cumsum(counts) - counts)[name_codes], counts[name_codes])
    pairs = np.unique(pc.list_parent_indices(lists).to_numpy()[name] << 32 | proteins[match])
    naming, pair = join(codes, pairs >> 32)
    return naming, pairs[pair] & 0xFFFFFFFF


def _search(
    peptides: pa.Array, proteome: Proteome, among: Flags
) -> tuple[Indexes, Indexes, Indexes]:
    """Every occurrence, as peptide, protein and start, sorted in that order."""
    sizes = pc.binary_length(peptides).to_numpy()
    searched = np.flatnonzero(sizes > 0)
    numbers = np.flatnonzero(among) if len(searched) else searched
    sequences = [proteome.proteins[number].sequence for number in numbers]
    lengths = np.fromiter(map(len, sequences), np.int64, len(sequences)) + 1
    starts = np.cumsum(lengths) - lengths
    automaton = AhoCorasick(
        peptides.take(searched).to_pylist(),
        store_patterns=False,
        implementation=Implementation.ContiguousNFA,
    )
    # In parts, since each occurrence is a Python object until it reaches an array. At most one
    # peptide of each length starts at a residue.
    text, parts, n_found = (
        " ".join(sequences).translate(_SAME_MASS),
        [np.empty((0, 2), np.int64)],
        0,
    )
    step = _MATCHES_AT_ONCE // (len(np.unique(sizes)) + 1)
    for first in range(0, len(text), step):
        part = text[first : first + step + sizes.max()]
        matches = automaton.find_matches_as_indexes(part, overlapping=True)
        triples = np.fromiter(chain.from_iterable(matches), np.int64).reshape(-1, 3)
        parts.append(triples[triples[:, 1] < step, :2] + np.array([0, first], np.int64))
        _check_size(n_found := n_found + len(parts[-1]))
    peptide, offset = np.vstack(parts).T
    order = np.lexsort((offset, peptide))
    holder = np.searchsorted(starts, offset[order], "right") - 1
    return searched[peptide[order]], numbers[holder], offset[order] - starts[holder]


def _check_size(n_places: int) -> None:
    if n_places > MAX_PLACES:
        raise InputError(
            f"the peptides fit more than {MAX_PLACES:,} places in the FASTA, which is the limit; "
            "leave out peptides of only a few residues, or use a less redundant FASTA"
        )
